"""Random streams. Each draw is seeded by (trial seed, stream name, counters).

So no stream can disturb another, and the counters in a checkpoint are all the generator state that there is.
"""

import hashlib

import numpy as np


def derive_seed(seed: int, stream: str, *counters: int) -> int:
    """A 63-bit seed."""
    key = " ".join([str(seed), stream, *map(str, counters)])
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest()) >> 1


def numpy_rng(seed: int, stream: str, *counters: int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, stream, *counters))


def training_episode_seed(seed: int, lane: int, step: int) -> int:
    """Below 2³⁰, so that no evaluation episode is ever trained on."""
    return derive_seed(seed, "training episode", lane, step) % 2**30


def evaluation_episode_seeds(seed: int, count: int) -> np.ndarray:
    """Consecutive, from 2³⁰ up, and the same for every arm and domain."""
    return 2**30 + derive_seed(seed, "evaluation episode") % 2**29 + np.arange(count)
