"""A spec's `search`, and the ranges that it draws cells from."""

from dataclasses import dataclass
from typing import Any, Literal

from shiftlab.errors import InputError, nearest
from shiftlab.settings.typed_input import read_value, spelled

MAX_CELLS = 1000
FIRST_SEARCH_SEED = 100
_KEYS = {
    "method": tuple[Literal["halving", "random", "optuna"], ...],
    "cells": int,
    "seeds": tuple[int, ...],
    "reduction": int,
    "min_frames": int,
}


@dataclass(frozen=True)
class Range:
    """Written in a grid as {low: 1e-4, high: 1e-2, log: true}. Its ends are as they were typed."""

    low: Any
    high: Any
    log: bool = False


@dataclass(frozen=True)
class Search:
    method: tuple[str, ...]
    cells: int = 20  # that `random` and `optuna` draw for each contender
    seeds: tuple[int, ...] = ()  # to search on; the spec's own seeds confirm the winner
    reduction: int = 3  # `halving` keeps one cell in so many, and gives it so many times the frames
    min_frames: int = 1

    @property
    def draws(self) -> bool:
        return "random" in self.method or "optuna" in self.method

    def seeds_beside(self, confirming: tuple[int, ...]) -> tuple[int, ...]:
        if shared := set(self.seeds) & set(confirming):
            raise InputError(
                f"search.seeds: {min(shared)} is also in `seeds`, but a winner is confirmed on fresh ones."
            )
        unused = (seed for seed in range(FIRST_SEARCH_SEED, 2**31) if seed not in confirming)
        return self.seeds or tuple(next(unused) for _ in confirming)

    def rounds(self, cells: int, frames: int) -> list[tuple[int, int]]:
        """How many of the cells train in each round, and to how many frames. The last round has the whole budget."""
        counts = [cells]
        while "halving" in self.method and counts[-1] >= 2 * self.reduction:
            if frames // self.reduction ** len(counts) < self.min_frames:
                break
            counts.append(counts[-1] // self.reduction)
        return [(count, frames // self.reduction ** (len(counts) - 1 - index)) for index, count in enumerate(counts)]


def take_search(*layers: dict[str, Any]) -> Search | None:
    """Takes `search` and `search.*` out of each layer. The later layer wins."""
    given: dict[str, Any] = {}
    for layer in layers:
        for key in [key for key in layer if key.partition(".")[0] == "search"]:
            value = layer.pop(key)
            if key != "search":
                given[key.removeprefix("search.")] = value
            elif isinstance(value, dict):
                given |= {spelled(name): inner for name, inner in value.items()}
            else:
                given = {} if spelled(value) in ("none", "false") else given | {"method": value}
    return _checked(given) if given else None


def _checked(given: dict[str, Any]) -> Search:
    if unknown := given.keys() - _KEYS.keys():
        raise InputError(f"search.{min(unknown)}: no such setting. {nearest(min(unknown), _KEYS)}")
    if isinstance(given.get("method"), str):
        given = given | {"method": given["method"].replace("+", ",")}
    values = {"method": (), **{key: read_value(f"search.{key}", _KEYS[key], value) for key, value in given.items()}}
    search = Search(**values)
    if not search.method or {"random", "optuna"} <= set(search.method):
        raise InputError("search.method: give halving, random or optuna, or one of the last two together with halving.")
    if "cells" in given and not search.draws:
        raise InputError("search.cells: has no effect, as halving alone tries every cell of the grid.")
    if not 2 <= search.cells <= MAX_CELLS or search.reduction < 2 or search.min_frames < 1:
        raise InputError(f"search: cells must lie from 2 to {MAX_CELLS:,}, reduction from 2 and min_frames from 1.")
    if len(set(search.seeds)) < len(search.seeds) or not all(0 <= seed < 2**31 for seed in search.seeds):
        raise InputError(f"search.seeds: {list(search.seeds)} should lie from 0 to 2³¹ − 1, with none twice.")
    return search


def read_range(key: str, given: Any) -> Range | None:
    """None for anything else that a grid may hold."""
    names = {spelled(name): value for name, value in given.items()} if isinstance(given, dict) else {}
    if not names.keys() & {"low", "high"}:
        return None
    if names.keys() - {"log"} != {"low", "high"}:
        raise InputError(f"grid.{key}: {given} should be a range, as in {{low: 1e-4, high: 1e-2, log: true}}.")
    low, high = (read_value(f"grid.{key}", float, names[end]) for end in ("low", "high"))
    log = read_value(f"grid.{key}.log", bool, names.get("log", False))
    if low >= high or (log and low <= 0):
        raise InputError(f"grid.{key}: low must be below high, and above 0 on a log scale.")
    return Range(names["low"], names["high"], log)
