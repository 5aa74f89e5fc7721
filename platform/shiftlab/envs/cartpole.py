"""Visual Cartpole (Roy and Konidaris, AAAI 2021), stepped and drawn for all lanes at once."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from gymnasium.spaces import Discrete

from shiftlab.envs.engine import Engine, Step
from shiftlab.seeding import numpy_rng
from shiftlab.settings.schema import Settings
from shiftlab.shifts import Domain
from shiftlab.suites.visual_cartpole import EPISODE_FRAMES

GRAVITY, CART_MASS, POLE_MASS, HALF_LENGTH, FORCE, TIME_STEP = 9.8, 1.0, 0.1, 5.0, 10.0, 0.02
MAX_POSITION, MAX_ANGLE = 2.4, np.radians(12)
SIDE = 64
PIXELS_PER_UNIT = SIDE / (2 * MAX_POSITION)
TRACK_HEIGHT, AXLE_HEIGHT = 10, 12.5
POLE, CART, AXLE, TRACK, BACKGROUND = range(5)

_X = np.arange(SIDE, dtype=np.float32) + 0.5
_Y = _X[::-1, None]
_CART_ROWS = slice(SIDE - TRACK_HEIGHT - 5, SIDE - TRACK_HEIGHT + 5)
_AXLE_ROWS = slice(SIDE - 15, SIDE - 10)


@lru_cache(maxsize=4096)
def look_colors(look: int) -> np.ndarray:
    """Pole, cart, axle, track and background, with each channel N(0.5, 0.5) clipped to [0, 1]."""
    return (numpy_rng(look, "cartpole look").normal(0.5, 0.5, (5, 3)).clip(0, 1) * 255).round().astype(np.uint8)


def advance(states: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """One Euler step of (x, ẋ, θ, θ̇), after Barto, Sutton and Anderson (1983)."""
    _, speed, angle, spin = states.T
    sine, cosine, mass = np.sin(angle), np.cos(angle), CART_MASS + POLE_MASS
    push = (np.where(actions == 1, FORCE, -FORCE) + POLE_MASS * HALF_LENGTH * spin**2 * sine) / mass
    angular = (GRAVITY * sine - cosine * push) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cosine**2 / mass))
    linear = push - POLE_MASS * HALF_LENGTH * angular * cosine / mass
    return states + TIME_STEP * np.stack([speed, linear, spin, angular], axis=1)


def draw(states: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """(N, 64, 64, 4) frames from (N, 5, 3) colours."""
    position, _, angle, _ = states.astype(np.float32).T[:, :, None, None]
    across, above = _X - (SIDE / 2 + position * np.float32(PIXELS_PER_UNIT)), _Y - np.float32(AXLE_HEIGHT)
    parts = np.full((len(states), SIDE, SIDE), BACKGROUND, np.uint8)
    np.copyto(parts[:, _CART_ROWS], CART, where=abs(across) <= 10)
    sine, cosine, rows = np.sin(angle), np.cos(angle), slice(0, _AXLE_ROWS.stop)
    np.copyto(parts[:, rows], POLE, where=abs(across * cosine - above[rows] * sine) <= 2.5)
    np.copyto(parts[:, _AXLE_ROWS], AXLE, where=across**2 + above[_AXLE_ROWS] ** 2 <= 2.5**2)
    parts[:, SIDE - TRACK_HEIGHT] = TRACK
    # Padded to four bytes, a colour is one integer, which NumPy looks up several times faster than three bytes.
    packed = np.pad(colors, ((0, 0), (0, 0), (0, 1))).view(np.uint32)
    pixels = packed.take(parts + 5 * np.arange(len(states))[:, None, None])
    return pixels.view(np.uint8).reshape(-1, SIDE, SIDE, 4)


class CartpoleEngine(Engine):
    def __init__(self, settings: Settings, count: int) -> None:
        self.action_space = Discrete(2)
        self.repeat = settings.observation.action_repeat
        self.source = settings.looks.source if settings.looks else 0
        self.states, self.frames = np.zeros((count, 4)), np.zeros(count, np.int64)
        self.colors = np.zeros((count, 5, 3), np.uint8)

    def reset(self, which: np.ndarray, seeds: np.ndarray, domains: Sequence[Domain]) -> np.ndarray:
        self.states[which] = [np.random.default_rng(seed).uniform(-0.05, 0.05, 4) for seed in seeds]
        self.colors[which] = [look_colors(self.source if domain.look is None else domain.look) for domain in domains]
        self.frames[which] = 0
        return draw(self.states[which], self.colors[which])

    def step(self, which: np.ndarray, actions: np.ndarray) -> Step:
        states, before = self.states[which], self.frames[which]
        frames, fallen = before.copy(), np.zeros(len(which), bool)
        for _ in range(self.repeat):
            running = ~fallen & (frames < EPISODE_FRAMES)
            states = np.where(running[:, None], advance(states, actions), states)
            frames += running
            fallen = (abs(states[:, 0]) > MAX_POSITION) | (abs(states[:, 2]) > MAX_ANGLE)
        self.states[which], self.frames[which] = states, frames
        return draw(states, self.colors[which]), (frames - before) * 1.0, fallen, frames == EPISODE_FRAMES
