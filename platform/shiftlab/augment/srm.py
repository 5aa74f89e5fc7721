"""Spectrum Random Masking (Huang et al., NeurIPS 2022)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shiftlab.augment.layout import to_device
from shiftlab.frequencies import ring_bins
from shiftlab.settings.schema import Srm, bounds


def spectrum_mask(images: Tensor, r1: float, r2: float, fill: Tensor | None = None, shape: str = "circle") -> Tensor:
    """out = o + IFFT(ring · FFT(Z − o)), per channel and not clamped.

    The ring is r1 ≤ d ≤ r2 in cycles per pixel. Z is `fill`, which broadcasts to `images`, or zero.
    """
    if not 0 <= r1 < r2 <= 0.5:
        raise ValueError(f"Radii must satisfy 0 ≤ r1 < r2 ≤ 0.5, but r1={r1} and r2={r2}.")
    if images.ndim != 4 or not images.is_floating_point():
        raise ValueError(f"Images must be float (N, C, H, W), but are {images.dtype} {tuple(images.shape)}.")
    exact = images.to(torch.promote_types(images.dtype, torch.float32))
    ring = ring_bins(images.shape[2], images.shape[3], r1, r2, shape)
    if not ring.any() or not images.numel():
        return images.clone()
    band = _Band.of(ring, exact)
    return band.take_out(exact, band.spectra(exact if fill is None else exact - fill.to(exact.dtype))).to(images.dtype)


@lru_cache(maxsize=16)
def _hartley_basis(size: int) -> np.ndarray:
    angles = 2 * np.pi * np.outer(np.arange(size), np.arange(size)) / size
    return (np.cos(angles) + np.sin(angles)) / np.sqrt(size)


class _Band(NamedTuple):
    """A ring is even along each axis, so it masks the real Hartley transform just as it masks the Fourier one.

    As four matrix products, that is several times faster than complex FFTs at the sizes that agents see.
    """

    vertical: Tensor
    horizontal: Tensor
    bins: Tensor  # by horizontal frequency, and then by vertical

    @classmethod
    def of(cls, ring: np.ndarray, like: Tensor) -> "_Band":
        """It has only the rows and columns of frequencies that the ring touches."""
        (height, width), rows, columns = ring.shape, ring.any(axis=1), ring.any(axis=0)
        arrays = (_hartley_basis(height)[rows], _hartley_basis(width)[columns], ring[rows][:, columns].T.copy())
        return cls(*(to_device(array, like.device).to(like.dtype) for array in arrays))

    def spectra(self, images: Tensor) -> Tensor:
        """From (N, C, H, W) to (horizontal frequencies, N, C, vertical frequencies)."""
        across = self.horizontal @ images.reshape(-1, images.shape[-1]).T
        return across.view(-1, *images.shape[:-1]) @ self.vertical.T

    def take_out(self, images: Tensor, spectra: Tensor, overwrite: bool = False) -> Tensor:
        """The images, less the part of `spectra` that lies in the ring."""
        in_ring = ((spectra * self.bins[:, None, None]) @ self.vertical).flatten(1)
        lines = images.reshape(-1, images.shape[-1])
        return (lines.addmm_ if overwrite else lines.addmm)(in_ring.T, self.horizontal, alpha=-1).view(images.shape)

    def less_picture(self, spectra: Tensor, picture: Tensor) -> Tensor:
        """Each sample's picture, taken from each of its frames."""
        frames = spectra.unflatten(2, (-1, picture.shape[1]))
        return (frames - self.spectra(picture.to(spectra.dtype))[:, :, None]).flatten(2, 3)


def draw_radii(srm: Srm, rng: np.random.Generator) -> tuple[float, float]:
    """r1 first, then r2 above it, as in the paper's Algorithm 1."""
    (low1, high1), (low2, high2) = bounds(srm.r1), bounds(srm.r2)
    r1 = rng.uniform(low1, min(high1, high2))
    if srm.width is not None:
        return r1, min(r1 + rng.uniform(*bounds(srm.width)), 0.5)
    return r1, rng.uniform(max(low2, r1), high2)


@dataclass(frozen=True)
class Mask:
    """One batch's ring and what fills it. Applied to o and to o′, it treats both alike."""

    ring: np.ndarray
    picture: Tensor | None = None  # fills every frame of its sample
    partner: Tensor | None = None
    label_source: Tensor | None = None  # set where the swap rule fires

    def __call__(self, images: Tensor, overwrite: bool = False) -> Tensor:
        """With `overwrite`, the result may take the place of `images`, which saves a copy."""
        if not self.ring.any():
            return images.clone()
        band = _Band.of(self.ring, images)
        spectra = band.spectra(images)  # the fill is subtracted from these, which are far smaller than the images
        if self.picture is not None:
            spectra = band.less_picture(spectra, self.picture)
        elif self.partner is not None:
            spectra = spectra - spectra.index_select(1, self.partner)
        return band.take_out(images, spectra, overwrite)


class TensorMask(NamedTuple):
    """Any `Mask`, or none, as tensors whose shapes never change. One compiled graph then serves every draw."""

    basis: Tensor
    bins: Tensor  # all zero where the coin leaves the batch alone
    picture: Tensor
    partner: Tensor
    partner_share: Tensor
    label_source: Tensor

    @classmethod
    def of(cls, mask: Mask | None, images: Tensor) -> "TensorMask":
        """For square RGB stacks shaped like `images`."""
        (count, _, size, _), device = images.shape, images.device
        mask, own = mask or Mask(np.zeros((size, size), bool)), torch.arange(count, device=device)
        return cls(
            to_device(_hartley_basis(size).astype(np.float32), device),
            to_device(mask.ring.astype(np.float32), device),
            torch.zeros(count, 3, size, size, device=device) if mask.picture is None else mask.picture.contiguous(),
            own.clone() if mask.partner is None else mask.partner,
            torch.full((), float(mask.partner is not None), device=device),
            own if mask.label_source is None else mask.label_source.clone(),  # a graph's inputs must not alias
        )

    def __call__(self, images: Tensor, overwrite: bool = False) -> Tensor:
        band = _Band(*(matrix.to(images.dtype) for matrix in (self.basis, self.basis, self.bins.T)))
        spectra = band.spectra(images)
        spectra = spectra - self.partner_share * spectra.index_select(1, self.partner)
        return band.take_out(images, band.less_picture(spectra, self.picture), overwrite)


def _noise(shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Uniform pixels in [0, 1]. Random numbers are slow to draw, so each gives the bytes of eight pixels."""
    size = math.prod(shape)
    numbers = torch.randint(-(2**63), 2**63 - 1, (-(-size // 8),), generator=generator, device=generator.device)
    return numbers.view(torch.uint8)[:size].view(shape) / 255


def draw_mask(
    srm: Srm,
    images: Tensor,
    rng: np.random.Generator,
    target_pictures: Callable[[], Tensor] | None = None,
) -> Mask | None:
    """The mask for a batch shaped like `images`, or None where the coin leaves it alone.

    Choices are drawn on the host, so that no branch waits for the device.
    """
    if rng.random() >= srm.probability:
        return None
    count, channels, height, width = images.shape
    r1, r2 = draw_radii(srm, rng)
    ring = ring_bins(height, width, r1, r2, srm.shape, srm.rounded)
    strategy = srm.strategy[rng.integers(len(srm.strategy))]
    if strategy == "erase":
        return Mask(ring)
    if strategy == "noise":
        generator = torch.Generator(images.device).manual_seed(int(rng.integers(2**63)))
        frame_channels = 3 if channels % 3 == 0 else channels
        return Mask(ring, _noise((count, frame_channels, height, width), generator))
    if srm.swap_from == "target":
        assert target_pictures is not None
        return Mask(ring, target_pictures())
    if count == 1:
        return None  # nobody to swap with
    others = (np.arange(count) + rng.integers(1, count, count)) % count
    partner = to_device(others, images.device)
    share = r2**2 - r1**2 if srm.swap_measure == "radii" else ring.mean()
    return Mask(ring, partner=partner, label_source=partner if share > 0.5 else None)
