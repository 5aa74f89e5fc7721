"""`shiftlab spectrum`: the SRM paper's motivating figure, and the band that holds most of each shift."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Circle

from shiftlab.errors import InputError
from shiftlab.evaluation.paired_frames import paired_frames
from shiftlab.frequencies import bin_distances, ring_bins, shift_band
from shiftlab.report.plotting import COLORS, house_style, rendered, wrapped
from shiftlab.settings.schema import Settings
from shiftlab.store.location import Location
from shiftlab.sweep.grid import PlannedTrial

EPISODES, STEPS = 12, 10
MAX_ENVS = 8


@dataclass(frozen=True)
class Band:
    env: str
    domain: str
    r1: float
    r2: float
    energy: float  # its share of the whole shift's
    bins: float


def amplitudes(frames: np.ndarray) -> np.ndarray:
    """|FFT| per picture and channel, (N, H, W), of (..., H, W, 3) pixel values. Bin 0 is the picture's mean."""
    planes = np.moveaxis(frames, -1, -3).reshape(-1, *frames.shape[-3:-1]) / 255
    return np.abs(np.fft.fft2(planes, norm="forward"))


def band_of(env: str, domain: str, shift: np.ndarray, share: float) -> Band:
    if not (energy := np.square(shift).mean(0)).any():
        raise InputError(f"The domain {domain!r} changes no pixel of {env}.")
    r1, r2 = shift_band(energy, share)
    ring = ring_bins(len(energy), len(energy), r1, r2)
    return Band(env, domain, r1, r2, energy[ring].sum() / energy.sum(), ring.mean())


def write_spectrum(trials: Sequence[PlannedTrial], out: Path, share: float) -> list[Band]:
    if (kind := out.suffix.lower()[1:]) not in ("png", "pdf", "svg"):
        raise InputError(f"--out: {out} should end in .png, .pdf or .svg.")
    envs = list({trial.settings.env: trial.settings for trial in reversed(trials)}.values())[::-1]
    if len(envs) > MAX_ENVS:
        raise InputError(f"The spec has {len(envs)} envs, and a figure holds {MAX_ENVS}. Choose one with env=NAME.")
    if (columns := max(len(settings.scored_domains) for settings in envs)) < 2:
        raise InputError("There is no test domain to compare with. Name one with --domain.")
    with house_style():
        figure = Figure(figsize=(2.4 * columns + 0.8, 6.6 * len(envs)), layout="constrained")
        parts = figure.subfigures(len(envs), squeeze=False)[:, 0]
        bands = [band for part, settings in zip(parts, envs, strict=True) for band in _draw(part, settings, share)]
        Location.of(out).write(rendered(figure, kind))
    return bands


def _draw(figure: SubFigure, settings: Settings, share: float) -> list[Band]:
    frames, _ = paired_frames(settings, settings.scored_domains, EPISODES, STEPS)
    axes = figure.subplots(3, len(frames), sharey="row", squeeze=False)
    figure.suptitle(f"{settings.env}: o in train, and o′ the same state in a test domain")
    size, bands = settings.render_size, []
    shells = (bin_distances(size, size) * size).round().astype(int).ravel()
    frequencies = np.fft.fftshift(np.fft.fftfreq(size))
    edges = (frequencies[0] - 0.5 / size, frequencies[-1] + 0.5 / size)
    for (picture, plane, profile), (domain, pixels) in zip(axes.T, frames.items(), strict=True):
        spectrum = amplitudes(pixels if domain == "train" else frames["train"].astype(float) - pixels)
        picture.imshow(pixels[0, -1], interpolation="nearest")
        picture.set(title=wrapped(domain, 24), xticks=[], yticks=[])
        mean = np.fft.fftshift(spectrum.mean(0)).clip(1e-9)
        scale = plane.imshow(mean, cmap="cividis", norm=LogNorm(1e-4, 0.3), extent=(*edges, *edges), origin="lower")
        plane.set(title="mean |FFT(o)|" if domain == "train" else "mean |FFT(o − o′)|")
        radial = np.bincount(shells, np.square(spectrum).mean(0).ravel())
        profile.semilogy(np.arange(len(radial)) / size, radial / max(radial.sum(), 1e-30), color=COLORS[0])
        profile.set(xlim=(-0.01, 0.5), ylim=(1e-4, 1.5), xlabel="cycles per pixel")
        if domain != "train":
            bands.append(band := band_of(settings.env, domain, spectrum, share))
            profile.axvspan(band.r1, band.r2, color=COLORS[1], alpha=0.25)
            profile.set_title(f"r1 {band.r1:g}, r2 {band.r2:g}")
            for radius in (band.r1, band.r2):
                plane.add_patch(Circle((0, 0), radius, fill=False, color=COLORS[1]))
    axes[2, 0].set_ylabel("share of energy at this radius")
    axes[2, 0].yaxis.set_major_formatter("{x:g}")
    figure.colorbar(scale, ax=axes[1], shrink=0.8, format="{x:g}")
    return bands
