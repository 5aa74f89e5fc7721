import pickle
from pathlib import Path

import pytest

from shiftlab.media.color_tables import read_color_table


class Touching:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


@pytest.mark.parametrize("place", range(4))
def test_no_part_of_a_table_can_run_code(tmp_path, place):
    parts = [0, 0, {}, []]
    parts[place] = Touching(tmp_path / "touched")
    (file := tmp_path / "color_hard.pt").write_bytes(b"".join(map(pickle.dumps, parts)))
    with pytest.raises(pickle.UnpicklingError, match="only arrays"):
        read_color_table(file)
    assert not (tmp_path / "touched").exists()
