"""One paper-preset update, beside the plain oracle and the machine's fp32 matmul peak. Run it on a quiet machine:

PYTHONPATH=tests .venv/bin/python benchmarks/update.py
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import torch

from shiftlab.agents.hardware import tune_process
from shiftlab.sweep.capacity import usable_cores
from support.oracle import Oracle
from support.training import agent_of, random_batch, settings_of

GIGAFLOP = {"drq": 116, "svea": 185}  # of an update's convolutions
ROUNDS = 3


def seconds(work: Callable[[], object], calls: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - started) / calls


def main() -> None:
    tune_process(usable_cores())
    square = torch.rand(2048, 2048)
    peak = 2 * 2048**3 / 1e9 / min(seconds(partial(torch.mm, square, square)) for _ in range(5))
    print(f"{usable_cores()} cores, {torch.backends.cpu.get_cpu_capability()}, fp32 matmul peak {peak:.0f} GFLOP/s")
    print("| update | precision | Shiftlab | plain oracle | speed-up | floors |\n|---|---|--:|--:|--:|--:|")
    for algorithm, work in GIGAFLOP.items():
        settings = settings_of(preset="paper", algorithm=algorithm, frames=1000, srm={"probability": 1})
        agent, batch = agent_of(settings), random_batch(settings)
        updates = [partial(each.update, batch) for each in (agent, Oracle(agent))]
        # Two calls, as the actor steps in every second one. The two take turns, and the first round warms up.
        rounds = [[seconds(update, 2) for update in updates] for _ in range(1 + ROUNDS)][1:]
        ours, plain = map(median, zip(*rounds, strict=True))
        print(
            f"| {algorithm}+srm | {'bf16' if agent.bf16 else 'fp32'} | {ours:.2f} s | {plain:.2f} s "
            f"| {plain / ours:.2f}× | {ours * peak / work:.2f} |"
        )


if __name__ == "__main__":
    main()
