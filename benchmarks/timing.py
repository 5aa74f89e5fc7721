"""Clocks and tables. Only torch is needed."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import median

import torch

Row = dict[str, str]
WINDOW_SECONDS = 8.0  # of steady training, per contestant and round
_products: defaultdict[int, list[float]] = defaultdict(list)


def seconds(work: Callable[[], object], calls: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - started) / calls


def pace(work: Callable[[], int]) -> float:
    """Steps a second, after a second's warm-up. `work` returns how many steps it took."""
    for window in (1.0, WINDOW_SECONDS):
        started, steps = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < window:
            steps += work()
    return steps / elapsed


def in_turns(rounds: int, *contestants: Callable[[], float]) -> list[float]:
    """Each one's median. Taking turns spreads the machine's moods evenly."""
    return [median(each) for each in zip(*([measure() for measure in contestants] for _ in range(rounds)), strict=True)]


def matmul_peak(threads: int) -> float:
    """fp32 GFLOP/s. The best so far, because a slow moment would flatter every figure in floors."""
    torch.set_num_threads(threads)
    square = torch.rand(2048, 2048)
    _products[threads] += [seconds(lambda: square @ square) for _ in range(25)]
    return 2 * 2048**3 / 1e9 / min(_products[threads])


def print_table(rows: Iterable[Row]) -> None:
    for index, row in enumerate(rows):
        if not index:
            print(f"| {' | '.join(row)} |\n|---|{'--:|' * (len(row) - 1)}")
        print(f"| {' | '.join(row.values())} |", flush=True)
