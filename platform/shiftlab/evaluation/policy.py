"""A trained policy with its preprocessing, and its file: tensors and JSON, so that loading runs no code."""

import json
import os
import sys
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from pydantic import TypeAdapter
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.base import Agent
from shiftlab.agents.build import build_policy
from shiftlab.agents.encoders import FrameMasker, to_float
from shiftlab.agents.translator import Translator
from shiftlab.envs.gymnasium_env import PixelEnv
from shiftlab.envs.own_contract import as_frame
from shiftlab.envs.pixel_envs import resize_frames, resize_stacks
from shiftlab.errors import InputError
from shiftlab.evaluation.policy_files import policy_file, read_policy
from shiftlab.plugins import is_plugin
from shiftlab.settings.declaration import canonical_method
from shiftlab.settings.departures import shown
from shiftlab.settings.resolve import validated
from shiftlab.settings.schema import Settings, flatten

POLICY_FORMAT = 2  # format 1 lacks `final`, and its settings are migrated as a record's are
_SHAPING_KEYS = (
    *(
        "observation.size",
        "observation.frame_stack",
        "observation.action_repeat",
        "observation.vector",
        "sac.convolutions",
        "sac.pooling",
        "sac.last_activation",
    ),
    *("sac.pixels", "sac.motion_gain", "sac.projection", "sac.shared_projection", "sac.hidden", "ppo.encoder"),
    *("ppo.stages", "ppo.convolutions", "ppo.stem_layers", "ppo.embedding"),
)


class Pipeline(nn.Module):
    """uint8 observations to actions within the env's bounds. This is what `export` writes."""

    def __init__(self, settings: Settings, actions: Actions, translator: Translator | None, final: bool) -> None:
        super().__init__()
        self.network = build_policy(settings, actions, scored=final)
        self.translator, self.actions = translator, actions

    def seen(self, observations: Tensor) -> Tensor:
        return observations if self.translator is None else self.translator(observations)

    def forward(
        self, observations: Tensor, vectors: Tensor | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        return self.actions.to_env(self.network(self.seen(observations), generator, vectors)["actions"])


class Policy:
    """Call it with an observation to get an action. It always computes in fp32."""

    def __init__(
        self, settings: Settings, actions: Actions, translator: Translator | None = None, final: bool = True
    ) -> None:
        """It is not `final` while its method has yet to run a stage after training, as SECANT's teacher is not."""
        self.settings, self.final = settings, final
        self.pipeline = Pipeline(settings, actions, translator, final).eval()
        self._stack: np.ndarray | None = None

    @property
    def viewing(self) -> Settings:
        """The settings under which an env gives the pictures that it takes."""
        return self.settings.as_scored() if self.final else self.settings

    @classmethod
    def of(cls, agent: Agent) -> Self:
        """A frozen copy of what the agent would be scored by now."""
        return cls.copy_of(agent.settings, agent.actions, agent.scored_policy, agent.final_policy is not None)

    @classmethod
    def copy_of(cls, settings: Settings, actions: Actions, network: nn.Module, final: bool = True) -> Self:
        policy = cls(settings, actions, final=final)
        policy.pipeline.network.load_state_dict(network.state_dict())
        policy.pipeline.to(next(network.parameters()).device)
        return policy

    def __call__(self, observation: Any, generator: torch.Generator | None = None) -> Any:
        """The mean or most likely action or, given a generator, a sampled one.

        `observation` is a stack of frames as `make_env` returns it, a batch of those, or one raw picture. Any size
        will do. Raw pictures are stacked, so call `reset` when an episode begins. With `observation.vector`, it is
        a dict of such a `picture` and the `vector`.
        """
        vectors, size = None, self.settings.traits.vector_size
        if size:
            if not isinstance(observation, Mapping) or np.shape(observation.get("vector", ()))[-1:] != (size,):
                raise InputError(f"This policy takes a dict of a `picture` and a `vector` of {size} numbers.")
            observation, vectors = (
                observation["picture"],
                np.asarray(observation["vector"], np.float32).reshape(-1, size),
            )
        observation, shape = np.asarray(observation), self.viewing.observation_shape
        is_stack = observation.ndim in (3, 4) and observation.shape[-3] == shape[0] and observation.shape[-1] > 4
        if observation.dtype != np.uint8 or not is_stack:
            observation = self._stacked(observation)
        stacks = resize_stacks(observation, shape[-1]).reshape(-1, *shape)
        actions = self.act(stacks, generator, vectors)
        return actions if observation.ndim == 4 else actions[0]

    def _stacked(self, picture: np.ndarray) -> np.ndarray:
        frame = as_frame(picture, f"This policy takes uint8 {self.viewing.observation_shape} or a picture. The call")
        frame = resize_frames(frame[None], self.viewing.render_size)[0].transpose(2, 0, 1)
        earlier = [frame] * (self.settings.observation.frame_stack - 1) if self._stack is None else [self._stack[3:]]
        self._stack = np.concatenate([*earlier, frame])
        return self._stack

    def reset(self) -> None:
        self._stack = None

    def _tensor(self, observations: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(observations), device=next(self.pipeline.parameters()).device)

    def _vectors(self, vectors: np.ndarray | None) -> Tensor | None:
        return self._tensor(vectors) if vectors is not None and vectors.size else None

    @torch.inference_mode()
    def act(
        self, observations: np.ndarray, generator: torch.Generator | None = None, vectors: np.ndarray | None = None
    ) -> np.ndarray:
        return self.pipeline(self._tensor(observations), self._vectors(vectors), generator).cpu().numpy()

    @torch.inference_mode()
    def features(self, observations: np.ndarray, vectors: np.ndarray | None = None) -> np.ndarray:
        """What the action is computed from."""
        seen = self.pipeline.seen(self._tensor(observations))
        return self.pipeline.network.features(seen, self._vectors(vectors)).cpu().numpy()

    @torch.inference_mode()
    def masks(self, observations: np.ndarray) -> np.ndarray | None:
        """If it masks what it sees: uint8 (N, H, W), for the newest frame of each observation."""
        masker = next((layer for layer in self.pipeline.network.modules() if isinstance(layer, FrameMasker)), None)
        if masker is None:
            return None
        newest = to_float(self.pipeline.seen(self._tensor(observations))[:, -3:])
        masks = F.interpolate(masker.masks(newest), size=observations.shape[-2:])
        return (255 * masks[:, 0]).round().byte().cpu().numpy()

    def make_env(self, domain: str = "train", seed: int = 0) -> PixelEnv:
        """This policy's task as it is scored, with the picture size and action repeat that it was trained with."""
        return PixelEnv(self.viewing, domain, seed, for_scoring=True)

    def to_bytes(self) -> bytes:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.pipeline.state_dict().items()}
        about = {"format": POLICY_FORMAT, "settings": asdict(self.settings), "actions": asdict(self.pipeline.actions)}
        about["final"] = self.final
        tensors["about"] = torch.frombuffer(bytearray(json.dumps(about).encode()), dtype=torch.uint8)
        return safetensors.torch.save(tensors)

    @classmethod
    def from_bytes(cls, content: bytes, origin: object = "This", plugins: Collection[str] = ()) -> Self:
        try:
            tensors = safetensors.torch.load(content)
            about = json.loads(tensors.pop("about").numpy().tobytes())
            if about["format"] not in range(1, POLICY_FORMAT + 1):
                raise ValueError(f"it has format {about['format']}, and this Shiftlab reads up to {POLICY_FORMAT}")
            translator = Translator() if any(name.startswith("translator.") for name in tensors) else None
            settings = validated(about["settings"])
            actions = TypeAdapter(Actions).validate_python(about["actions"])
            _refuse_unasked_import(settings.algorithm, plugins, "It")
            policy = cls(settings, actions, translator, about.get("final", True))
            policy.pipeline.load_state_dict(tensors)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{origin} is not a policy that Shiftlab can load: {error}") from error
        return policy


def load_policy(path: str | os.PathLike[str], plugins: Collection[str] = ()) -> Policy:
    """A policy of a user's method needs that method's code. Name it in `plugins`, or import its module first."""
    return Policy.from_bytes(read_policy(path), policy_file(path), plugins)


def _refuse_unasked_import(algorithm: str, plugins: Collection[str], origin: object) -> None:
    """Importing a module runs it, and a file from anywhere could name any module."""
    if not is_plugin(algorithm):
        canonical_method(algorithm)
    elif algorithm not in plugins and algorithm.partition(":")[0] not in sys.modules:
        raise InputError(
            f"{origin} needs the code of the method {algorithm!r}. If you trust that code, pass "
            f"plugins=[{algorithm!r}] to load_policy, or --plugin {algorithm} to `shiftlab export`."
        )


def initial_network(settings: Settings, actions: Actions) -> nn.Module:
    """The network that `init_from` names, if it computes what this trial's would with the same weights."""
    assert settings.init_from
    saved = load_policy(settings.init_from, [settings.algorithm])
    ours, theirs = (flatten(asdict(each)) for each in (settings, saved.settings))
    for key in _SHAPING_KEYS:
        if ours.get(key) != theirs.get(key):
            raise InputError(
                f"init_from: that policy has {key}: {shown(theirs.get(key))}, but this trial has "
                f"{shown(ours.get(key))}. Give the trial the same value."
            )
    wanted = build_policy(settings, actions).state_dict()
    found = saved.pipeline.network.state_dict()
    same_shapes = wanted.keys() == found.keys() and all(wanted[name].shape == found[name].shape for name in wanted)
    if saved.pipeline.translator or saved.pipeline.actions != actions or not same_shapes:
        raise InputError(f"init_from: that policy's network or actions differ from {settings.algorithm}'s here.")
    return saved.pipeline.network
