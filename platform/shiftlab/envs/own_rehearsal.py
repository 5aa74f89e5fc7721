"""A few steps of a user's env before training, for the faults that no single call shows."""

from collections.abc import Sequence
from contextlib import closing
from copy import deepcopy
from itertools import pairwise

import numpy as np

from shiftlab.envs import own_contract as contract
from shiftlab.envs.own import OwnEngine
from shiftlab.errors import InputError
from shiftlab.settings.schema import Settings
from shiftlab.shifts import Domain

STEPS = 12
THOROUGH_LOOKS = 8  # a range can hold hundreds, and the others get one step
_RENDERING_NOISE = 8  # of 255: a graphics card need not draw one scene to the same bytes twice
_DARKEST_WHITE = 16


def rehearse(settings: Settings, trained_in: Sequence[Domain], tested_in: Sequence[Domain]) -> None:
    origin = f"env: {settings.env!r}"
    looks = {domain.look: domain for domain in [*trained_in, *tested_in]}
    with closing(OwnEngine(settings, 2)) as engine:
        for index, (look, domain) in enumerate(looks.items()):
            steps = STEPS if index < THOROUGH_LOOKS else 1
            where = origin if look is None else f"{origin} in look {look}"
            frames, rewards = _play(engine, domain, np.array([0, 1]), steps)
            _refuse_unpaired((frames, rewards), _play(engine, domain, np.array([1, 0]), steps), where)
            colors = {contract.flat_color(frame) for pair in frames for frame in pair}
            if len(colors) == 1 and None not in colors:
                raise InputError(f"{where} is blank: all of its pictures are one flat colour.")
            if any(look == trained.look for trained in trained_in):
                _refuse_other_than_pictures(frames, where)


def _play(
    engine: OwnEngine, domain: Domain, lanes: np.ndarray, steps: int
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The same two runs of episodes, whichever lane plays which."""
    space = deepcopy(engine.action_space)
    space.seed(0)
    frames, rewards, ended = [], [], True
    for step in range(steps):
        if ended:
            frames.append(engine.reset(lanes, np.array([2 * step, 2 * step + 1]), [domain, domain]))
        actions = np.array([space.sample(), space.sample()])
        # Always in the same order of lanes, so that each episode is once the first to move and once the second.
        pictures, reward, terminated, truncated = engine.step(np.arange(2), actions[lanes])
        frames.append(pictures[lanes])
        rewards.append(reward[lanes])
        ended = bool((terminated | truncated).any())
    return frames, rewards


def _refuse_unpaired(first: tuple[list, list], second: tuple[list, list], origin: str) -> None:
    (frames, rewards), (frames_again, rewards_again) = first, second
    same_pictures = len(frames) == len(frames_again) and all(
        one.shape == other.shape and np.abs(one.astype(np.int16) - other).max() <= _RENDERING_NOISE
        for one, other in zip(frames, frames_again, strict=True)
    )
    if not same_pictures or not np.allclose(rewards, rewards_again, rtol=1e-3, atol=1e-5):
        raise InputError(
            f"{origin} gave other {'rewards' if same_pictures else 'pictures'} for the same seed and actions, so its "
            "episodes cannot be paired. Call super().reset(seed=seed), draw only from self.np_random, and keep no "
            "state between episodes or shared between copies."
        )


def _refuse_other_than_pictures(frames: list[np.ndarray], origin: str) -> None:
    largest = max(int(pair.max()) for pair in frames)
    if largest < _DARKEST_WHITE:
        raise contract.class_numbers(origin, largest)
    # In a stack of three grey frames, each step moves two of the "colours" along by one.
    steps = [(before, after) for before, after in pairwise(frames) if np.ptp(after, axis=3).any()]
    for kept, moved in ((slice(1, 3), slice(0, 2)), (slice(0, 2), slice(1, 3))):
        shifted = [np.array_equal(before[..., kept], after[..., moved]) for before, after in steps]
        if len(steps) > 1 and all(shifted):
            raise contract.stacked_frames(origin)
