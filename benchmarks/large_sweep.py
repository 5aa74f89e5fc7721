"""`report`, `status` and `plan` on 1,000 made-up trials with a million episodes.

PYTHONPATH=tests .venv/bin/python benchmarks/large_sweep.py [FOLDER]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from support.command import shiftlab
from support.records import Folder


def main(path: Path) -> None:
    folder, rng = Folder(path), np.random.default_rng(0)
    for arm in range(50):
        for r1, r2 in ((0.1, 0.3), (0.1, 0.5), (0.2, 0.3), (0.2, 0.5)):
            means = {"train": 800, "color_easy": 500, "color_hard": 300, "synthetic_hard": 200}
            returns = {domain: rng.normal(mean + 3 * arm, 30, 5) for domain, mean in means.items()}
            folder.add(f"arm {arm}", returns, {"srm.r1": r1, "srm.r2": r2}, episodes=50, curve=5)
    for command in (["report", path], ["status", path], ["plan", "srm-radii", f"seeds={list(range(23))}"], ["--help"]):
        started = time.perf_counter()
        shiftlab(*command)
        print(f"{command[0]}: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
