"""What the tuned path asks of the machine."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from shiftlab.seeding import derive_seed

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def uses_bf16(precision: str, device: torch.device) -> bool:
    """`auto` means bf16 only where it is native: emulated, it is many times slower than fp32."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def replay_room(device: torch.device, share: float) -> float:
    """Half of a trial's share of its card. The networks and their activations need the rest."""
    return torch.cuda.get_device_properties(device).total_memory * (share or 1) / 2 if device.type == "cuda" else 0


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def dedicate_process(threads: int) -> None:
    """For a process that does nothing but train or score. These settings cannot all be undone."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's moments of dead units decay into slow denormals
    torch.backends.cudnn.benchmark = True
    if platform.libc_ver()[0] == "glibc":
        # Keep freed activations in the heap. Otherwise each one comes from the kernel again, page by page.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def seeded_init(seed: int, stream: str) -> Iterator[None]:
    """Layers initialise from torch's global generator, so borrow it and hand it back unchanged."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(derive_seed(seed, stream))
        yield


def torch_rng(device: torch.device, seed: int, stream: str, *counters: int) -> torch.Generator:
    return torch.Generator(device).manual_seed(derive_seed(seed, stream, *counters))
