"""Tiny pixel tasks and broken plug-ins."""

import os

import gymnasium
import numpy as np


class Sides(gymnasium.Env):
    """A bar shows left or right, and pushing that way earns 1. A blind policy gets 0 an episode and the best gets 5."""

    def __init__(self, look, discrete):
        self.action_space = gymnasium.spaces.Discrete(2) if discrete else gymnasium.spaces.Box(-1, 1, (1,))
        self.discrete, self.colors = discrete, [[20, 230], [200, 40]][look % 2]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.show(), {}

    def show(self):
        self.side = self.np_random.choice([-1, 1])
        frame = np.full((16, 16, 3), self.colors[0], np.uint8)
        frame[:, 6 + 4 * self.side : 10 + 4 * self.side] = self.colors[1]
        return frame

    def body_mask(self):
        return np.tile(np.abs(np.arange(16) - 7.5 - 4 * self.side) < 2, (16, 1))

    def step(self, action):
        reward = float(self.side * (2 * action - 1 if self.discrete else action[0]))
        self.steps += 1
        return self.show(), reward, False, self.steps == 5, {}


def sides(look=0):
    return Sides(look, discrete=False)


def discrete_sides(look=0):
    return Sides(look, discrete=True)


def float_pictures():
    return gymnasium.wrappers.TransformObservation(sides(), lambda frame: frame / 255, None)


def state_vectors():
    return gymnasium.wrappers.TransformObservation(sides(), lambda frame: frame[0, :, 0], None)


def crashing():
    """It works for the checks before a run, and fails in the trial."""

    def reward(value):
        if "RAY_JOB_ID" in os.environ or "RAY_RAYLET_PID" in os.environ:
            raise RuntimeError("the simulator fell over")
        return value

    return gymnasium.wrappers.TransformReward(sides(), reward)


def huge_rewards():
    return gymnasium.wrappers.TransformReward(sides(), lambda reward: reward * 1e30)


def byte_range(images, generator):
    return images * 255


def half_size(images, generator):
    return images[..., ::2, ::2]


def grey_domain(rng):
    return lambda frame: frame[..., 0]


def idle_domain(rng):
    return lambda frame: frame


def stripes(rng):
    """A shift with one known frequency, 0.25 cycles per pixel."""
    return lambda frame: (frame + 10 * np.cos(np.pi / 2 * np.arange(len(frame)))[:, None]).round().astype(np.uint8)


def lit(look="day", reward=1):
    return gymnasium.wrappers.TransformReward(sides(look == "night"), lambda each: each * reward)


def dimmed(rng, share: float = 1):
    return lambda frame: (frame * share).astype(np.uint8)


def scaled(images, generator, gain=1.0):
    return images * gain


class Told(gymnasium.Wrapper):
    """`Sides`, but the picture is always the left one. Only a vector tells the side."""

    def __init__(self, discrete):
        super().__init__(Sides(0, discrete))
        self.picture = np.full((16, 16, 3), 20, np.uint8)
        self.picture[:, 2:6] = 230

    def seen(self):
        return {"camera": self.picture, "side": [self.unwrapped.side, 0], "clock": self.unwrapped.steps}

    def reset(self, *, seed=None, options=None):
        self.env.reset(seed=seed)
        return self.seen(), {}

    def step(self, action):
        _, reward, terminated, truncated, _ = self.env.step(action)
        info = {"steps": self.unwrapped.steps} | ({"success": reward > 0} if self.unwrapped.steps == 2 else {})
        return self.seen(), reward, terminated, truncated, info


def told(discrete=False):
    return Told(discrete)
