"""Keeping two copies of LLVM apart: the software renderer's, and that of Triton, which comes with torch on Linux."""

import ctypes
import importlib.util
import os
import sys
from pathlib import Path


def isolate_triton() -> None:
    """Any torch optimiser imports Triton. Once Mesa is loaded, that would bind to Mesa's LLVM, and crash."""
    if sys.platform == "linux" and (spec := importlib.util.find_spec("triton")) and spec.origin:
        for library in Path(spec.origin).parent.glob("_C/libtriton*.so"):
            ctypes.CDLL(str(library), os.RTLD_DEEPBIND)
