"""One AlgorithmConfig per method. `training` takes a spec's settings, nested or as `tune` search spaces."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.utils.from_config import NotProvided

from shiftlab.errors import InputError, nearest
from shiftlab.rllib.algorithm import PixelAlgorithm
from shiftlab.rllib.learner import PixelLearner
from shiftlab.rllib.module import PixelModule
from shiftlab.rllib.runner import PixelRunner
from shiftlab.settings.resolve import applies, default_algorithm, resolve, validated
from shiftlab.settings.schema import ON_POLICY, Settings
from shiftlab.settings.typed_input import read_settings

_KEYS = (
    *("algorithm", "preset", "frames", "warmup_steps", "num_envs", "policy_averaging", "train_domain", "precision"),
    *("observation", "srm", "sac", "student", "ppo", "alignment", "target", "looks", "procgen", "data", "eval"),
)
_RLLIB_KEYS = ("lr", "gamma", "train_batch_size_per_learner")  # RLlib's own names for three of the families' settings


class PixelConfig(AlgorithmConfig):
    method: str | None = None
    seed: int | None

    def __init__(self) -> None:
        super().__init__(algo_class=PixelAlgorithm)
        for key in _KEYS:
            setattr(self, key, None)
        self.algorithm = self.method
        self.lr = self.gamma = None
        self.trial_seed = 0
        self.folder = str(Path.cwd())  # for relative paths, as a trial changes its working directory
        self.resolved: dict[str, Any] | None = None
        self.buffer_pool: tuple[str, str] | None = None  # the pool's name, and this trial's
        self.env_runner_cls = PixelRunner
        self.create_local_env_runner = True
        self.merge_env_runner_states = self.broadcast_env_runner_states = False
        self._dont_auto_sync_env_runner_states = True

    @classmethod
    def of(cls, settings: Settings) -> Self:
        config = cls().environment(settings.env).env_runners(num_env_runners=settings.resources.runners)
        config.resolved = asdict(settings)
        return config.learners(num_gpus_per_learner=settings.resources.gpus)

    def training(self, **settings: Any) -> Self:
        for key, value in settings.items():
            if key not in (*_KEYS, *_RLLIB_KEYS):
                raise InputError(f"training({key}={value!r}): no such setting. {nearest(key, [*_KEYS, *_RLLIB_KEYS])}")
            if key == "train_batch_size_per_learner":
                key = f"_{key}"
            before = getattr(self, key)
            merges = isinstance(before, dict) and isinstance(value, dict) and "grid_search" not in before | value
            setattr(self, key, before | value if merges else value)
        return self

    def update_from_dict(self, config_dict: dict[str, Any]) -> Self:
        # Tune hands back every attribute, and RLlib would pass these three of its old API stack to `training`.
        unused = ("model", "optimizer", "replay_buffer_config")
        return super().update_from_dict({key: value for key, value in config_dict.items() if key not in unused})

    def debugging(self, *, seed: Any = NotProvided, **kwargs: Any) -> Self:
        # RLlib's own seed would force slow deterministic kernels. Every stream here is seeded without it.
        if seed is not NotProvided:
            self.trial_seed = seed or 0
        return super().debugging(**kwargs)

    def settings(self) -> Settings:
        """The preset with this config's values on top, checked as a spec's are."""
        if self.resolved:
            return validated(self.resolved)
        if self.env is None:
            raise InputError('The config names no env. Call .environment("dmc/cartpole-swingup") or the like.')
        family = "ppo" if (self.algorithm or default_algorithm(self.env)) in ON_POLICY else "sac"
        given = {key: getattr(self, key) for key in _KEYS} | {
            f"{family}.learning_rate": self.lr,
            f"{family}.discount": self.gamma,
            f"{family}.batch_size": self._train_batch_size_per_learner,
            "env": self.env,
            "seed": self.trial_seed,
            "resources.gpus": min(self.num_gpus_per_learner, 1),
            "resources.runners": self.num_env_runners,
            "resources.cpus": max(self.num_cpus_for_main_process, _number(self.num_cpus_per_learner)),
        }
        if self.num_envs is None and (family == "sac" or self.num_envs_per_env_runner > 1):
            given["num_envs"] = max(self.num_env_runners, 1) * self.num_envs_per_env_runner
        given = read_settings({key: value for key, value in given.items() if value is not None})
        settings = resolve(given, Path(self.folder))
        if idle := [key for key in given if not applies(key, settings)]:
            raise InputError(f"{idle[0]}: has no effect on {settings.algorithm} in {settings.env}.")
        return settings

    def validate(self) -> None:
        if self.seed is not None:
            self.trial_seed, self.seed = self.seed, None
        known = {*vars(PixelConfig()), "class"}  # `from_state` adds that one
        if unknown := [key for key in vars(self) if key not in known and not key.startswith("_")]:
            raise InputError(f"{unknown[0]}: no such setting. {nearest(unknown[0], known)}")
        if self.num_learners:
            raise InputError("num_learners must be 0: the learner and its replay live in the trial's own process.")
        self.settings()
        super().validate()

    def get_default_learner_class(self) -> type:
        return PixelLearner

    def get_default_rl_module_spec(self) -> Any:
        return RLModuleSpec(module_class=PixelModule)

    @property
    def _model_config_auto_includes(self) -> dict[str, Any]:
        return {"settings": asdict(self.settings())}


def _number(cpus: int | str) -> int:
    return 1 if cpus == "auto" else int(cpus)


class SACConfig(PixelConfig):
    method = "sac"


class RADConfig(PixelConfig):
    method = "rad"


class DrQConfig(PixelConfig):
    method = "drq"


class SVEAConfig(PixelConfig):
    method = "svea"


class SADAConfig(PixelConfig):
    method = "sada"


class SECANTConfig(PixelConfig):
    method = "secant"


class PPOConfig(PixelConfig):
    method = "ppo"


class RDRConfig(PixelConfig):
    method = "rdr"


class WAPPOConfig(PixelConfig):
    method = "wappo"
