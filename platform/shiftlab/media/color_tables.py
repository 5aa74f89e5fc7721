"""Reading the benchmark's colour tables. They are in torch's first file format, which torch no longer loads safely."""

import codecs
import pickle
from pathlib import Path
from typing import Any

import numpy as np

_HEADERS = 3  # pickles of their own: a magic number, the format's version, and the sizes of C's types
_ALLOWED = {
    ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("_codecs", "encode"): codecs.encode,
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"A colour table holds only arrays, but this one names {module}.{name}.")
        return _ALLOWED[module, name]


def read_color_table(file: Path) -> list[dict[str, list[float]]]:
    with file.open("rb") as stream:
        for _ in range(_HEADERS):
            _ArraysOnly(stream).load()
        rows = _ArraysOnly(stream).load()
    return [{key: values.tolist() for key, values in row.items()} for row in rows]
