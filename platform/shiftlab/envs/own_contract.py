"""What a user's env must give. Each check takes an `origin`, the words that name the env in its message."""

import inspect
import math
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from shiftlab.errors import InputError
from shiftlab.settings.suite import Suite

LARGEST_BOUND = 1e9  # larger bounds stand for "no limit", which a policy cannot be scaled to
BLANK_FRAMES = 50


class WholeBox(Box):
    """Floats that are rounded to whole numbers before the env gets them."""

    whole = True


def flat_actions(space: Space, origin: str) -> Space:
    """The space in which Shiftlab acts."""
    if isinstance(space, Discrete) and space.start == 0:
        return space
    if isinstance(space, Box) and (np.abs(np.array([space.low, space.high], float)) < LARGEST_BOUND).all():
        kind = Box if np.issubdtype(space.dtype, np.floating) else WholeBox
        return kind(space.low.ravel().astype(np.float32), space.high.ravel().astype(np.float32))
    raise InputError(
        f"{origin} has actions {space}. They must be Discrete from 0 or a bounded Box, with bounds that a policy "
        f"can really use (below {LARGEST_BOUND:.0e})."
    )


def native_action(action: np.ndarray, space: Space) -> np.ndarray:
    """One of Shiftlab's actions, with the shape and type of the env's own space."""
    action = action.reshape(space.shape or ())
    if action.dtype.kind == "f" and not np.issubdtype(space.dtype, np.floating):
        action = action.round()
    return action.astype(space.dtype)


def check_new_env(env: Any, others: list[gymnasium.Env], origin: str) -> None:
    if isinstance(env, Suite):
        raise InputError(f"{origin} is a suite. Add one of its tasks to its name, as in /{next(iter(env.tasks))}.")
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"{origin} returned a {type(env).__name__}, not a gymnasium.Env.")
    if any(env.unwrapped is other.unwrapped for other in others):
        raise InputError(f"{origin} returned the same object twice. Episodes run side by side, so make a new env.")
    parameters = inspect.signature(env.unwrapped.reset).parameters.values()
    takes_seed = any(each.name == "seed" or each.kind == each.VAR_KEYWORD for each in parameters)
    if env is env.unwrapped and not takes_seed:
        raise InputError(f"{origin} has a reset that takes no `seed`. Write reset(self, *, seed=None, options=None).")
    layer = env
    while isinstance(layer, gymnasium.Wrapper):
        if isinstance(layer, gymnasium.wrappers.FrameStackObservation) and layer.stack_size > 1:
            raise stacked_frames(origin)
        layer = layer.env


def stacked_frames(origin: str) -> InputError:
    return InputError(
        f"{origin} gives a stack of frames, not one picture. Remove its stacking, and set observation.frame_stack."
    )


def class_numbers(origin: str, largest: int) -> InputError:
    return InputError(
        f"{origin} gives values up to {largest} only, like class numbers. Draw them as colours from 0 to 255."
    )


def picture_in(observation: Any, origin: str) -> Any:
    """The observation itself or, of a dict, its one uint8 picture."""
    if not isinstance(observation, Mapping):
        return observation
    names = [name for name, entry in observation.items() if np.ndim(entry) > 1 and np.asarray(entry).dtype == np.uint8]
    if len(names) != 1:
        raise InputError(f"{origin} gave a dict with the uint8 pictures {names}, but there must be exactly one.")
    return observation[names[0]]


def episode_numbers(info: Any, names: Sequence[str], so_far: dict[str, float], origin: str) -> dict[str, float]:
    """After one more step. An episode is a success if any step was, and other numbers keep their latest value."""
    if not isinstance(info, Mapping):
        return so_far
    numbers = so_far | {name: _number(info[name], f"info[{name!r}] =", origin) for name in names if name in info}
    for name in ("success", "is_success"):
        if name in info:
            succeeded = bool(_number(info[name], f"info[{name!r}] =", origin))
            numbers["success"] = max(so_far.get("success", 0.0), float(succeeded))
    return numbers


def first_frame(result: Any, env: gymnasium.Env, origin: str) -> np.ndarray:
    """From what `reset` returned."""
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise InputError(f"{origin} returned {_described(result)} from reset, but must return (observation, info).")
    frame = as_frame(picture_in(result[0], origin), origin)
    space = getattr(env, "observation_space", None)
    if isinstance(space, Box) and space.dtype == np.uint8 and frame.max() <= space.high.max() < 64:
        raise class_numbers(origin, space.high.max())
    return frame


def step_result(result: Any, origin: str) -> tuple[Any, float, bool, bool]:
    """The observation, reward, terminated and truncated, from what `step` returned."""
    if not isinstance(result, tuple | list) or len(result) != 5:
        raise InputError(
            f"{origin} returned {_described(result)} from step, but must return five: "
            "(observation, reward, terminated, truncated, info)."
        )
    observation, reward, terminated, truncated, _ = result
    return (
        observation,
        _number(reward, "the reward", origin),
        bool(_number(terminated, "terminated =", origin)),
        bool(_number(truncated, "truncated =", origin)),
    )


def _described(result: Any) -> str:
    return f"{len(result)} values" if isinstance(result, tuple | list) else f"one {type(result).__name__}"


def _number(value: Any, role: str, origin: str) -> float:
    try:
        number = float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError):  # torch raises the last for a tensor of several values
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{origin} gave {role} {value!r}, which is not one finite number.")
    return number


def as_frame(picture: Any, origin: str) -> np.ndarray:
    """(H, W, 3) from one uint8 picture: RGB or grey, channels first or last."""
    if not isinstance(picture, np.ndarray) or picture.dtype != np.uint8:
        found = picture.dtype if isinstance(picture, np.ndarray) else type(picture).__name__
        raise InputError(f"{origin} gave an observation of type {found}, but pictures must be uint8 arrays, 0 to 255.")
    frame = picture[..., None] if picture.ndim == 2 else picture
    if frame.ndim == 3 and frame.shape[2] not in (1, 3):
        frame = frame.transpose(1, 2, 0)
    if frame.ndim != 3 or frame.shape[2] not in (1, 3) or not frame.size:
        raise InputError(f"{origin} gave shape {picture.shape}, but a picture is (H, W, 3), (3, H, W) or (H, W).")
    return np.broadcast_to(frame, (*frame.shape[:2], 3))


def as_mask(mask: Any, shape: tuple[int, ...], origin: str) -> np.ndarray:
    """uint8, 0 or 255."""
    if not isinstance(mask, np.ndarray) or mask.dtype != bool or mask.shape != shape:
        found = f"{mask.dtype} {mask.shape}" if isinstance(mask, np.ndarray) else type(mask).__name__
        raise InputError(f"{origin} gave {found} from body_mask, but must give a bool array of the shape {shape}.")
    return mask * np.uint8(255)


def flat_color(frame: np.ndarray) -> bytes | None:
    """The colour of a picture that has only one."""
    pixels = frame.tobytes()
    return pixels[:3] if pixels[3:] == pixels[:-3] else None


class BlankWatch:
    """Tells a renderer that has died from a task whose picture is empty for a while, as when its object leaves it."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.last_picture: np.ndarray | None = None  # the last that showed something
        self.color: bytes | None = None
        self.in_a_row = 0  # frames of that colour
        self.age = 0  # frames of this episode

    def see(self, frame: np.ndarray, first: bool = False, last: bool = False) -> None:
        self.age = 1 if first else self.age + 1
        color = flat_color(frame)
        if color is None:
            self.last_picture, self.color, self.in_a_row = frame, None, 0
            return
        self.in_a_row = self.in_a_row + 1 if color == self.color else 1
        self.color = color
        if self._has_died(last):
            raise InputError(
                f"{self.origin} has gone blank: its last {self.in_a_row} pictures were all the one colour "
                f"{tuple(color)}. Its renderer has probably failed."
            )

    def _has_died(self, episode_ended: bool) -> bool:
        since_reset, for_long = self.in_a_row >= self.age, self.in_a_row >= BLANK_FRAMES
        if self.last_picture is None or self.color != bytes(3):
            return since_reset and for_long
        if since_reset:
            return for_long or episode_ended
        return for_long and self.last_picture.any(axis=2).mean() > 0.5  # black is not just this task's background
