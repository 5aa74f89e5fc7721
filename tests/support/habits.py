"""One small env, and a function for each habit that users' envs have."""

import os
import random
import sys
import time

import gymnasium
import numpy as np
from gymnasium.spaces import Box

SHARED_FRAME = np.zeros((16, 16, 3), np.uint8)
STATE = {"on": True, "steps": 0}


class Dot(gymnasium.Env):
    """A dot on a line. The reward is the action, so that a test sees what the env was given."""

    observation_space = Box(0, 255, (16, 16, 3), np.uint8)

    def __init__(self, actions=None, background=40):
        self.action_space, self.background = actions or Box(-1, 1, (1,)), background

    def place(self):
        return self.np_random.integers(14)

    def draw(self):
        frame = np.full((16, 16, 3), self.background, np.uint8)
        frame[6:9, self.x : self.x + 3] = 255
        return frame

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = self.place(), 0
        return self.draw(), {}

    def step(self, action):
        self.x, self.steps = self.place(), self.steps + 1
        return self.draw(), float(action[0]), False, self.steps == 20, {}


def dot_with(**methods):
    return type("Habit", (Dot,), methods)()


def whole():
    return Dot(Box(-2, 2, (1,), np.int64))


def huge():
    return Dot(Box(-np.finfo(np.float32).max, np.finfo(np.float32).max, (1,)))


def scaling():
    def step(self, action):
        result = Dot.step(self, action)
        action *= 0.5
        return result

    return dot_with(step=step)


def array_reward():
    return gymnasium.wrappers.TransformReward(Dot(), lambda reward: np.array([reward]))


def two_rewards():
    return gymnasium.wrappers.TransformReward(Dot(), lambda reward: np.array([reward, reward]))


ONLY = Dot()


def shared():
    return gymnasium.Wrapper(ONLY)


def shared_state():
    def place(self):
        STATE["steps"] += 1
        return STATE["steps"] % 13

    return dot_with(place=place)


def global_draws():
    return dot_with(place=lambda self: np.random.randint(7) + random.randrange(7))  # noqa: NPY002


def unseeded():
    return dot_with(place=lambda self: np.random.default_rng().integers(14))


def one_buffer():
    def draw(self):
        SHARED_FRAME[:] = Dot.draw(self)
        return SHARED_FRAME

    return dot_with(draw=draw)


def bare_reset():
    return dot_with(reset=lambda self, seed: Dot.reset(self, seed=seed)[0])


def no_seed():
    return dot_with(reset=lambda self: Dot.reset(self))


def four_values():
    return dot_with(step=lambda self, action: Dot.step(self, action)[:4])


def codes():
    return dot_with(draw=lambda self: Dot.draw(self) // 100)


def grey_stack():
    stack = gymnasium.wrappers.FrameStackObservation(gymnasium.wrappers.GrayscaleObservation(Dot()), 3)
    return dot_with(reset=lambda self, seed: stack.reset(seed=seed), step=lambda self, action: stack.step(action))


def black_look(look=0):
    return dot_with(draw=lambda self: Dot.draw(self) * np.uint8(look == 0))


def one_screen(look=0):
    """Closing any copy switches off the screen of all copies in its process, until the next is made."""
    STATE["on"] = True
    env = dot_with(draw=lambda self: Dot.draw(self) * STATE["on"], close=lambda self: STATE.update(on=False))
    env.background = 40 + look
    return env


def fading():
    def draw(self):
        STATE["steps"] += 1
        return Dot.draw(self) * (STATE["steps"] < 70)

    return dot_with(draw=draw)


def raising():
    def step(self, action):
        raise RuntimeError("No licence.\nAsk for one.")

    return dot_with(step=step)


def exiting():
    return dot_with(step=lambda self, action: sys.exit(3))


def hanging():
    return dot_with(step=lambda self, action: time.sleep(1000))


def process_number():
    return gymnasium.wrappers.TransformReward(Dot(), lambda reward: os.getpid())


BALL = """<mujoco><visual><quality shadowsize="16"/></visual>
<asset><texture type="skybox" builtin="flat" rgb1="{0}" rgb2="{0}" width="8" height="8"/></asset>
<worldbody><light pos="0 0 3"/><body><joint name="x" type="slide"/><geom size="0.2"/></body></worldbody>
<actuator><motor joint="x" ctrlrange="-1 1"/></actuator></mujoco>"""


def mujoco_ball(look=0):
    """Drawn by the renderer of Gymnasium's MuJoCo envs, under a red sky in look 0 and a blue one in look 1."""
    import mujoco

    sys.modules.setdefault("imageio", sys)  # Gymnasium imports it for screenshots only
    from gymnasium.envs.mujoco.mujoco_rendering import MujocoRenderer

    model = mujoco.MjModel.from_xml_string(BALL.format(["1 0 0", "0 0 1"][look]))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    renderer = MujocoRenderer(model, data, {"distance": 2}, width=16, height=16)
    return dot_with(
        mujoco_renderer=renderer, draw=lambda self: renderer.render("rgb_array"), close=lambda self: renderer.close()
    )


def raising_domain(rng):
    return lambda frame: frame[1000]


def raising_augmentation(images, generator):
    return images[1000]
