"""Shiftlab's speed beside its peers. `make benchmark` runs it all."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for the plain oracle, and training with no Ray
