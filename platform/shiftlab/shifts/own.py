"""A user's own shift: a subclass of `Shift`, or a function that starts one episode's filter."""

from pathlib import Path

import numpy as np

from shiftlab.errors import InputError
from shiftlab.plugin_code import describe_code
from shiftlab.plugins import load_plugin, options_for
from shiftlab.settings.schema import Settings
from shiftlab.shifts.base import Domain, EpisodeRng, Filter, FrameShift, Shift


class OwnShift(FrameShift):
    def __init__(self, settings: Settings, given: str) -> None:
        super().__init__(settings, given)
        self.plugin, self.options = load_plugin(given), options_for(given, settings.options)
        is_class = isinstance(self.plugin, type) and issubclass(self.plugin, Shift)
        self.shift: Shift | None = self.plugin(settings, "", **self.options) if is_class else None

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        if self.shift is None or isinstance(self.shift, FrameShift):
            return super().apply(domain, rng)
        return self.shift.apply(domain, rng)

    def start(self, rng: np.random.Generator) -> Filter:
        started = self.shift.start(rng) if isinstance(self.shift, FrameShift) else self.plugin(rng, **self.options)
        return _checked(self.given, started)

    def describe(self) -> str:
        details = [f"{name}={value}" for name, value in self.options.items()]
        if self.shift and self.shift.describe():
            details.append(self.shift.describe())
        return " with ".join([describe_code(self.given), *details])

    def clips(self) -> list[Path]:
        return self.shift.clips() if self.shift else []


def _checked(name: str, apply: Filter) -> Filter:
    if not callable(apply):
        raise InputError(f"The domain {name!r} must take a generator and return a function from frame to frame.")

    def checked(frame: np.ndarray) -> np.ndarray:
        changed = apply(frame.copy())
        if not isinstance(changed, np.ndarray) or (changed.dtype, changed.shape) != (frame.dtype, frame.shape):
            found = f"{getattr(changed, 'dtype', type(changed).__name__)} {getattr(changed, 'shape', '')}"
            raise InputError(f"The domain {name!r} returned {found}, but must return uint8 {frame.shape}.")
        return changed

    return checked
