"""A trained policy with its preprocessing, and its file: tensors and JSON, so that loading runs no code."""

import json
import os
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.build import build_policy, build_student
from shiftlab.agents.translator import Translator
from shiftlab.envs.gymnasium_env import PixelEnv
from shiftlab.envs.own import as_frame
from shiftlab.envs.pixel_envs import resize_frames
from shiftlab.errors import InputError
from shiftlab.settings.resolve import validated
from shiftlab.settings.schema import Settings
from shiftlab.store.folder import Place
from shiftlab.store.records import Sweep, Trial

POLICY_FORMAT = 1


class Pipeline(nn.Module):
    """uint8 observations to actions within the env's bounds. This is what `export` writes."""

    def __init__(self, settings: Settings, actions: Actions, translator: Translator | None) -> None:
        super().__init__()
        self.network = build_student(settings, actions) if settings.student else build_policy(settings, actions)
        self.translator, self.actions = translator, actions

    def seen(self, observations: Tensor) -> Tensor:
        return observations if self.translator is None else self.translator(observations)

    def forward(self, observations: Tensor, generator: torch.Generator | None = None) -> Tensor:
        return self.actions.to_env(self.network(self.seen(observations), generator)["actions"])


class Policy:
    """Call it with an observation to get an action. It always computes in fp32."""

    def __init__(self, settings: Settings, actions: Actions, translator: Translator | None = None) -> None:
        self.settings = settings
        self.pipeline = Pipeline(settings, actions, translator).eval()
        self._stack: np.ndarray | None = None

    @classmethod
    def copy_of(cls, settings: Settings, actions: Actions, network: nn.Module) -> Self:
        policy = cls(settings, actions)
        policy.pipeline.network.load_state_dict(network.state_dict())
        policy.pipeline.to(next(network.parameters()).device)
        return policy

    def __call__(self, observation: np.ndarray, generator: torch.Generator | None = None) -> Any:
        """The mean or most likely action or, given a generator, a sampled one.

        `observation` is a stack of frames as `make_env` returns it, a batch of those, or one raw picture. Any size
        will do. Raw pictures are stacked, so call `reset` when an episode begins.
        """
        observation, shape = np.asarray(observation), self.settings.observation_shape
        is_stack = observation.ndim in (3, 4) and observation.shape[-3] == shape[0] and observation.shape[-1] > 4
        if observation.dtype != np.uint8 or not is_stack:
            observation = self._stacked(observation)
        frames = observation.reshape(-1, 3, *observation.shape[-2:]).transpose(0, 2, 3, 1)
        actions = self.act(resize_frames(frames, shape[-1]).transpose(0, 3, 1, 2).reshape(-1, *shape), generator)
        return actions if observation.ndim == 4 else actions[0]

    def _stacked(self, picture: np.ndarray) -> np.ndarray:
        frame = as_frame(picture, f"This policy takes uint8 {self.settings.observation_shape} or a picture. The call")
        frame = resize_frames(frame[None], self.settings.render_size)[0].transpose(2, 0, 1)
        earlier = [frame] * (self.settings.observation.frame_stack - 1) if self._stack is None else [self._stack[3:]]
        self._stack = np.concatenate([*earlier, frame])
        return self._stack

    def reset(self) -> None:
        self._stack = None

    def _tensor(self, observations: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(observations), device=next(self.pipeline.parameters()).device)

    @torch.inference_mode()
    def act(self, observations: np.ndarray, generator: torch.Generator | None = None) -> np.ndarray:
        return self.pipeline(self._tensor(observations), generator).cpu().numpy()

    @torch.inference_mode()
    def features(self, observations: np.ndarray) -> np.ndarray:
        """What the action is computed from."""
        return self.pipeline.network.features(self.pipeline.seen(self._tensor(observations))).cpu().numpy()

    def make_env(self, domain: str = "train", seed: int = 0) -> PixelEnv:
        """This policy's task as it is scored, with the picture size and action repeat that it was trained with."""
        return PixelEnv(self.settings, domain, seed, for_scoring=True)

    def to_bytes(self) -> bytes:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.pipeline.state_dict().items()}
        about = {"format": POLICY_FORMAT, "settings": asdict(self.settings), "actions": asdict(self.pipeline.actions)}
        tensors["about"] = torch.frombuffer(bytearray(json.dumps(about).encode()), dtype=torch.uint8)
        return safetensors.torch.save(tensors)

    @classmethod
    def from_bytes(cls, content: bytes, origin: object = "This") -> Self:
        try:
            tensors = safetensors.torch.load(content)
            about = json.loads(tensors.pop("about").numpy().tobytes())
            if about["format"] != POLICY_FORMAT:
                raise ValueError(f"it has format {about['format']}, and this Shiftlab reads format {POLICY_FORMAT}")
            translator = Translator() if any(name.startswith("translator.") for name in tensors) else None
            policy = cls(validated(about["settings"]), Actions(**about["actions"]), translator)
            policy.pipeline.load_state_dict(tensors)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{origin} is not a policy that Shiftlab can read: {error}") from error
        return policy


def policy_file(path: str | os.PathLike[str]) -> Place:
    """From a policy file, an RLlib checkpoint, a trial's folder, or a results folder with one trial."""
    place = Place.of(path)
    if "sweep.json" in place.names():
        if len(trials := Sweep.read(place).trials()) != 1:
            raise InputError(f"{place} holds {len(trials)} trials. Name one folder in {place / 'trials'}.")
        return trials[0].policy_file
    if "policy.safetensors" in place.names():
        return place / "policy.safetensors"
    if place.names() and not Trial.read(place):
        raise InputError(f"{place} is neither a policy file nor a trial's folder.")
    return trial.policy_file if (trial := Trial.read(place)) else place


def load_policy(path: str | os.PathLike[str]) -> Policy:
    file = policy_file(path)
    if (content := file.read()) is None:
        raise InputError(f"There is no policy at {file}. A trial saves one when it finishes.")
    return Policy.from_bytes(content, file)
