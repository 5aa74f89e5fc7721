"""Whole looks, to which the other shifts apply."""

from dataclasses import replace
from itertools import repeat

from shiftlab.seeding import numpy_rng
from shiftlab.shifts.base import Domain, EpisodeRng, Shift
from shiftlab.shifts.colors import ColorHard, fitted_colors


class Plain(Shift):
    aspect = "look"

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        return domain


class Look(Shift):
    """Each engine knows what a look's number means. For dm_control, it is one fixed draw of `color_hard`."""

    aspect, argument = "look", "look"

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        if not self.given.isdigit():
            return replace(domain, look=self.given)
        number = int(self.given)
        colors = fitted_colors(ColorHard.spread, numpy_rng(number, "look"))
        return replace(domain, look=number).with_scenes(lambda seed: repeat(colors))


class AllLevels(Shift):
    """Procgen's test: every level, and not only the 200 of training."""

    aspect = "levels"

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        return replace(domain, all_levels=True)
