"""What the tuned path asks of the machine."""

import ctypes
import platform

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


def tune_process(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's moments of dead units decay into slow denormals
    torch.backends.cudnn.benchmark = True
    if platform.libc_ver()[0] == "glibc":
        # Keep freed activations in the heap. Otherwise each one comes from the kernel again, page by page.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def torch_rng(device: torch.device, seed: int, stream: str, *counters: int) -> torch.Generator:
    return torch.Generator(device).manual_seed(derive_seed(seed, stream, *counters))
