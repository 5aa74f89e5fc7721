"""Checks every method on a GPU, times the compiled update, and trains SVEA with and without SRM to the paper's budget.

Each call works for some minutes and then saves its state. Call it again until it ends with status 0.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import torch

import shiftlab  # noqa: F401  It chooses the GL backend, which must happen before dm_control is imported.
from benchmarks.gpu import agreement, compiled, pieces
from benchmarks.timing import Row, print_table
from shiftlab.agents.hardware import dedicate_process
from shiftlab.media.official import DATA_SETS
from shiftlab.settings.resolve import resolve
from shiftlab.settings.typed_input import read_settings

UNFINISHED = 3  # the exit status
STEPS = ("agreement", "timing", "training")


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE", help="for the training, as in frames=100k")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--out", type=Path, default=Path("results/gpu-check"))
    parser.add_argument("--minutes", type=float, default=7, help="after which this call saves its state and ends")
    parser.add_argument("--skip", action="append", default=[], choices=STEPS)
    arguments = parser.parse_args()
    device, deadline = torch.device(arguments.device), time.monotonic() + 60 * arguments.minutes
    arguments.out.mkdir(parents=True, exist_ok=True)
    dedicate_process(min(torch.get_num_threads(), 4))

    def once(name: str, work: Callable[[], Iterable[Row]]) -> list[Row]:
        file = arguments.out / f"{name}.json"
        if not file.exists():
            if time.monotonic() > deadline:
                raise SystemExit(UNFINISHED)
            file.write_text(json.dumps(list(work())))
        print()
        print_table(rows := json.loads(file.read_text()))
        return rows

    checks = [] if "agreement" in arguments.skip else once("agreement", partial(agreement.rows, device))
    if "timing" not in arguments.skip:
        once("timing", partial(compiled.rows, device))
    on_gpu = device.type == "cuda"
    given = {"env": "dmc/cartpole-swingup", "algorithm": "svea", "preset": "paper"}
    given |= {"data.colors": "official" if DATA_SETS["color_hard"].present() else "fitted"}
    machine = {"resources.gpus": int(on_gpu), "resources.compile": on_gpu}
    typed = dict(each.partition("=")[::2] for each in arguments.settings)
    for arm, srm in (("svea", False), ("svea+srm", True)) if "training" not in arguments.skip else ():
        settings, file = (
            resolve(read_settings(given | machine | typed | {"srm": srm})),
            arguments.out / f"{arm}.safetensors",
        )
        if not pieces.train_a_piece(settings, file, deadline):
            return UNFINISHED
        once(arm, partial(pieces.score, file, device))
    return int(any(row["agrees"] == "no" for row in checks))


raise SystemExit(main())
