"""The other commands and functions, at their usual size and at ten times it."""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import Row, in_turns, seconds
from shiftlab import load_policy, make_env
from shiftlab.store.location import Location
from shiftlab.store.records import Sweep
from support.command import shiftlab
from support.records import Folder

ENV = "dmc/hopper-stand"


def _made_up_sweep(path: Path, arms: int) -> Path:
    """Twenty trials and 20,000 episodes per arm."""
    folder, rng = Folder(path), np.random.default_rng(0)
    for arm in range(arms):
        for r1, r2 in ((0.1, 0.3), (0.1, 0.5), (0.2, 0.3), (0.2, 0.5)):
            means = {"train": 800, "color_easy": 500, "color_hard": 300, "synthetic_hard": 200}
            returns = {domain: rng.normal(mean + 3 * arm, 30, 5) for domain, mean in means.items()}
            folder.add(f"arm {arm}", returns, {"srm.r1": r1, "srm.r2": r2}, episodes=50, curve=5)
    return path


def _trained_sweep(path: Path, seeds: int) -> Path:
    spec = {"env": ENV, "frames": 8, "seeds": list(range(seeds)), "eval": {"episodes": 1, "domains": []}}
    (file := path.with_suffix(".yaml")).write_text(json.dumps(spec))
    shiftlab("run", file, "--out", path)
    return path


def _jobs(folder: Path, scale: int) -> dict[str, Callable[[], object]]:
    made_up, trained = _made_up_sweep(folder / "made-up", 5 * scale), _trained_sweep(folder / "trained", scale)
    domains = [f"--domain=noise:{0.01 * (1 + index):.2f}" for index in range(3 * scale)]
    policies = [trial.folder.uri for trial in Sweep.read(Location.of(trained)).trials()]

    def evaluate() -> None:
        shutil.copytree(trained, copy := folder / "copy")
        shiftlab("eval", copy, "--domain", "color_hard", "--episodes", 5)
        shutil.rmtree(copy)

    return {
        "`--help`": partial(shiftlab, "--help"),
        "`plan`, 100 trials": partial(shiftlab, "plan", "quickstart", f"seeds={list(range(50 * scale))}"),
        "`status`, 100 trials": partial(shiftlab, "status", made_up),
        "`report`, 100 trials and 100,000 episodes": partial(shiftlab, "report", made_up),
        "`eval`, one policy on 10 episodes": evaluate,
        "`export`, one policy": partial(shiftlab, "export", trained),
        "`preview`, three domains": partial(shiftlab, "preview", ENV, *domains, "--out", folder / "preview.png"),
        "`spectrum`, three domains": partial(shiftlab, "spectrum", ENV, *domains, "--out", folder / "spectrum.png"),
        "`load_policy`, one": lambda: [load_policy(policy) for policy in policies],
        "`make_env` and `reset`, one": lambda: [make_env(ENV, "color_hard").reset() for _ in range(scale)],
    }


def commands(rounds: int) -> Iterator[Row]:
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        usual, tenfold = _jobs(Path(small), 1), _jobs(Path(large), 10)
        for name in usual:
            times = in_turns(rounds, partial(seconds, usual[name]), partial(seconds, tenfold[name]))
            yield {"seconds": name, "usual": f"{times[0]:.2f}", "ten times": f"{times[1]:.2f}"}
