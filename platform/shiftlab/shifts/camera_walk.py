"""The Distracting Control Suite's camera. It wanders about the body, within bounds, and keeps looking at it."""

import math

import numpy as np

from shiftlab.shifts.view import View, turned

_UP = np.array([0.0, 0.0, 1.0])


def spherical(point: np.ndarray) -> np.ndarray:
    """Radius, azimuth, and the angle from +z."""
    x, y, z = point.tolist()
    return np.array([math.hypot(x, y, z), math.atan2(y, x), math.atan2(math.hypot(x, y), z)])


def cartesian(place: np.ndarray) -> np.ndarray:
    radius, azimuth, polar = place.tolist()
    across = radius * math.sin(polar)
    return np.array([across * math.cos(azimuth), across * math.sin(azimuth), radius * math.cos(polar)])


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[[1, 2, 0]] * second[[2, 0, 1]] - first[[2, 0, 1]] * second[[1, 2, 0]]  # NumPy's own takes 20 µs


class CameraWalk:
    def __init__(self, strength: float, rng: np.random.Generator, dynamic: bool) -> None:
        self.strength, self.rng, self.dynamic = strength, rng, dynamic
        self.max_roll, self.max_roll_speed = strength * np.pi / 2, strength * np.pi / 50
        self.begun = False

    def place(self, view: View, moves: int) -> None:
        """`view` comes with the stock camera, and leaves with this one."""
        tracks = view.model.cam_mode[view.camera] != 0
        origin = view.center_of_mass if tracks else np.zeros(3)
        if tracks or not self.begun:
            self.aim = view.position - view.rotation[:, 2] * np.linalg.norm(view.center_of_mass - view.position)
        if not self.begun:
            self._begin(spherical(view.position - origin), looks_down=view.rotation[2, 2] > 0.999)
            moves = int(self.dynamic)
        for _ in range(moves):
            self._move()
        view.position[:] = origin + self.offset
        view.rotation[:] = self._looking_at_the_aim(view.position) @ turned(2, self.roll)

    def _begin(self, stock: np.ndarray, looks_down: bool) -> None:
        strength, rng, (radius, azimuth, polar) = self.strength, self.rng, stock
        span = strength * np.pi / 2
        self.low = np.array([radius * (1 - 0.5 * strength), azimuth - span, polar - span])
        self.high = np.array([radius * (1 + 1.5 * strength), azimuth + span, polar + span])
        if not looks_down and azimuth <= 0 and polar <= np.pi / 2 + 1e-6:  # it stays in front of the body, and above it
            self.low[1:] = np.maximum(self.low[1:], [-np.pi, 0])
            self.high[1:] = np.minimum(self.high[1:], [0, np.pi / 2])
        self.offset, self.roll = cartesian(rng.uniform(self.low, self.high)), rng.uniform(-1, 1) * self.max_roll
        direction = rng.standard_normal(3)
        self.velocity = direction / np.linalg.norm(direction) * rng.uniform(0, 0.4 * strength)
        self.roll_speed = rng.uniform(-1, 1) * self.max_roll_speed
        self.scale, self.looks_down, self.begun = strength * radius / 4, looks_down, True

    def _move(self) -> None:
        velocity = self.velocity + self.rng.normal(0, 0.1 * self.scale, 3)
        velocity *= min(1, 0.4 * self.scale / math.hypot(*velocity))
        roll_speed = self.roll_speed + self.rng.normal(0, self.strength * np.pi / 300)
        wanted = spherical(self.offset + velocity)
        offset = cartesian(wanted.clip(self.low, self.high))
        roll = _within(self.roll + _within(roll_speed, self.max_roll_speed), self.max_roll)
        self.velocity, self.roll_speed, self.offset, self.roll = offset - self.offset, roll - self.roll, offset, roll

    def _looking_at_the_aim(self, position: np.ndarray) -> np.ndarray:
        back = (position - self.aim) / math.dist(position, self.aim)
        if self.looks_down:  # there is no horizon, so it takes the shortest turn from straight down
            cross = np.cross(np.eye(3), _cross(_UP, back))
            return np.eye(3) + cross + cross @ cross / (1 + back[2])
        right = _cross(_UP, back)
        right /= math.hypot(*right)
        return np.column_stack([right, _cross(back, right), back])


def _within(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)
