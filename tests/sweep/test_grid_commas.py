import pytest

from shiftlab.sweep.grid import expand
from shiftlab.sweep.spec import read_spec


@pytest.mark.parametrize(
    "key, typed, values",
    [
        ("srm.strategy", "erase,noise", ["erase", "noise"]),
        ("srm.strategy", "[[erase, noise], swap]", ["erase,noise", "swap"]),
        ("train_domain", "look:1, look:2", ["look:1", "look:2"]),
        ("sac.batch_size", "128,256", [128, 256]),
        ("srm.probability", "0.2,0.4", [0.2, 0.4]),
    ],
)
def test_commas_part_a_grids_cells(tmp_path, key, typed, values):
    (plain := tmp_path / "plain.yaml").write_text("algorithm: drq")
    (written := tmp_path / "written.yaml").write_text(f"grid:\n  {key}: {typed}")
    for spec in (read_spec(str(plain), [f"grid.{key}={typed}"]), read_spec(str(written), [])):
        assert [trial.cell for trial in expand(spec).trials] == [{key: value} for value in values]


def test_each_path_in_a_grid_starts_at_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    axis = read_spec("quickstart", ["grid.target.pictures=a,b"]).command_line.grid["target.pictures"]
    assert axis == [{"target.pictures": str(tmp_path / name)} for name in "ab"]
