"""Two ways to ask what a policy looks at: which pixels, and which frequencies."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from shiftlab.frequencies import bin_distances

Respond = Callable[[Tensor], Tensor]  # from float images (N, C, H, W) to actions, or their probabilities, (N, A)

RING_EDGES = (0.0, 0.035, 0.07, 0.1, 0.14, 0.18, 0.23, 0.29, 0.35, 0.42, 0.5)  # finer where most shifts lie
DISTURBANCE = 0.05  # root mean square, of the pixel range
DRAWS = 4


def saliency(respond: Respond, images: Tensor) -> Tensor:
    """|∂action / ∂pixel|, summed over actions, frames and colours. Each (H, W) map sums to 1, unless it is all 0."""
    images = images.clone().requires_grad_()
    total = torch.zeros_like(images[:, 0])
    for output in respond(images).unbind(1):
        (gradient,) = torch.autograd.grad(output.sum(), images, retain_graph=True)
        total += gradient.abs().sum(1)
    return total / total.sum((1, 2), keepdim=True).clamp(min=1e-30)


def rings_of(size: int) -> dict[tuple[float, float], np.ndarray]:
    """Those that hold any frequency of such a picture, each with its bins. They do not overlap."""
    distances = bin_distances(size, size)
    above = {edge: distances > edge + 1e-12 if edge else distances >= 0 for edge in RING_EDGES}
    rings = {(inner, outer): above[inner] & ~above[outer] for inner, outer in pairwise(RING_EDGES)}
    return {radii: bins for radii, bins in rings.items() if bins.any()}


@torch.no_grad()
def frequency_sensitivity(respond: Respond, images: Tensor) -> np.ndarray:
    """For each ring, the root mean square change of the response under noise that lies in that ring alone.

    Every ring's noise has the same power. It is the same in all frames of a stack, as a change of look is.
    """
    (count, channels, size, _), generator = images.shape, torch.Generator().manual_seed(0)
    undisturbed, changes = respond(images), []
    for bins in rings_of(size).values():
        white = torch.randn(DRAWS, count, 3, size, size, generator=generator)
        noise = torch.fft.ifft2(torch.fft.fft2(white) * torch.from_numpy(bins)).real
        noise *= DISTURBANCE / noise.square().mean((2, 3, 4), keepdim=True).sqrt()
        responses = torch.stack([respond(images + each.repeat(1, channels // 3, 1, 1)) for each in noise])
        changes.append((responses - undisturbed).square().mean().sqrt().item())
    return np.array(changes)


def energy_by_ring(difference: np.ndarray) -> np.ndarray:
    """Each ring's share of the energy of (..., H, W) differences between pictures."""
    size = difference.shape[-1]
    energy = np.square(np.abs(np.fft.fft2(difference.reshape(-1, size, size)))).sum(0)
    return np.array([energy[bins].sum() for bins in rings_of(size).values()]) / max(energy.sum(), 1e-30)
