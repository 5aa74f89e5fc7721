"""Prints one Markdown table per section. Run it on a quiet machine."""

import argparse
from collections.abc import Callable, Iterator

import torch

from benchmarks import commands, overheads, rendering, training
from benchmarks.timing import Row, matmul_peak, print_table
from shiftlab.sweep.capacity import usable_cores

SECTIONS: dict[str, Callable[[int], Iterator[Row]]] = {
    "paper": training.paper,
    "sac": training.sac,
    "ppo": training.ppo,
    "methods": training.methods,
    "rendering": rendering.rendering,
    "overheads": overheads.overheads,
    "memory": overheads.memory,
    "commands": commands.commands,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
parser.add_argument("--rounds", type=int, default=3, help="contestants take turns, and medians are shown")
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"no section named {unknown.pop()}")

cores = usable_cores()
print(f"{cores} cores, {torch.backends.cpu.get_cpu_capability()}, fp32 matmul peak {matmul_peak(cores):.0f} GFLOP/s")
for name in arguments.sections or SECTIONS:
    print(f"\n## {name}\n")
    print_table(SECTIONS[name](arguments.rounds))
