"""An AlgorithmConfig that holds a spec's settings. Each of RLlib's own is either honoured or refused by name."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.utils.from_config import NotProvided

from shiftlab.errors import InputError, nearest
from shiftlab.rllib.learner import PixelLearner
from shiftlab.rllib.module import PixelModule
from shiftlab.rllib.ray_private import ConfigHooks, config_attribute
from shiftlab.rllib.runner import PixelRunner
from shiftlab.settings.declaration import canonical_method, find_method
from shiftlab.settings.effect import applies
from shiftlab.settings.resolve import default_algorithm, resolve, validated
from shiftlab.settings.schema import Settings
from shiftlab.settings.typed_input import read_settings

_KEYS = (
    *("algorithm", "preset", "frames", "warmup_steps", "num_envs", "policy_averaging", "train_domain", "precision"),
    *("observation", "srm", "sac", "student", "ppo", "alignment", "target", "looks", "procgen", "data", "eval"),
    *("options", "init_from"),
)
_RLLIB_KEYS = ("lr", "gamma", "train_batch_size_per_learner")  # RLlib's own names for three of the families' settings


# What Shiftlab's data path has no place for, and what to use instead.
_REFUSED = {
    "env_to_module_connector": "Write a domain or an env of your own.",
    "module_to_env_connector": "Wrap your env.",
    "learner_connector": "Write a method of your own.",
    "model_config": "Use training(sac=...) or training(ppo=...).",
    "rl_module_spec": "Write a method of your own.",
    "learner_class": "Write a method of your own.",
    "custom_evaluation_function": "Score algorithm.policy() yourself.",
    "evaluation_config": "Use training(eval=...).",
    "evaluation_num_env_runners": "Evaluation runs in the trial's own process.",
    "evaluation_duration_unit": "Evaluation plays whole episodes.",
    "clip_rewards": "Wrap your env.",
}
_EPISODE_CALLBACKS = (
    *("on_environment_created", "on_episode_created", "on_episode_start", "on_episode_step", "on_episode_end"),
    "on_sample_end",
)


class SettingsConfig(ConfigHooks, AlgorithmConfig):
    seed: int | None
    algorithm: str | None

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class=algo_class)
        for key in _KEYS:
            setattr(self, key, None)
        self.lr = self.gamma = None
        self.trial_seed = 0
        self.folder = str(Path.cwd())  # for relative paths, as a trial changes its working directory
        self.resolved: dict[str, Any] | None = None
        self.recorded: dict[str, Any] = {}  # of a restored checkpoint, by dotted key; they stand in for the preset's
        self.buffer_pool: tuple[str, str] | None = None  # the pool's name, and this trial's
        self.env_runner_cls = PixelRunner
        self.create_local_env_runner = True
        self.merge_env_runner_states = self.broadcast_env_runner_states = False
        setattr(self, config_attribute("dont_auto_sync_env_runner_states"), True)

    def training(self, **settings: Any) -> Self:
        for key, value in settings.items():
            if key not in (*_KEYS, *_RLLIB_KEYS):
                raise InputError(f"training({key}={value!r}): no such setting. {nearest(key, [*_KEYS, *_RLLIB_KEYS])}")
            key = config_attribute(key)
            before = getattr(self, key)
            merges = isinstance(before, dict) and isinstance(value, dict) and "grid_search" not in before | value
            setattr(self, key, before | value if merges else value)
        return self

    def update_from_dict(self, config_dict: dict[str, Any]) -> Self:
        # Tune hands back every attribute, and RLlib would pass these three of its old API stack to `training`.
        unused = ["model", "optimizer", "replay_buffer_config"]
        if config_dict.get("evaluation_duration") == self.evaluation_duration:  # RLlib's default, and nobody's choice
            unused.append("evaluation_duration")
        return super().update_from_dict({key: value for key, value in config_dict.items() if key not in unused})

    def evaluation(self, *, evaluation_duration: Any = NotProvided, **kwargs: Any) -> Self:
        if evaluation_duration is not NotProvided:
            self.training(eval={"episodes": evaluation_duration})
        return super().evaluation(**kwargs)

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
        family = find_method(canonical_method(self.algorithm or default_algorithm(self.env))).family
        given = {key: getattr(self, key) for key in _KEYS} | {
            f"{family}.learning_rate": self.lr,
            f"{family}.discount": self.gamma,
            f"{family}.batch_size": getattr(self, config_attribute("train_batch_size_per_learner")),
            **{f"options.{name}": value for name, value in self.env_config.items()},
            "env": self.env,
            "seed": self.trial_seed,
            "resources.gpus": min(self.num_gpus_per_learner, 1),
            "resources.runners": self.num_env_runners,
            "resources.cpus": max(self.num_cpus_for_main_process, _number(self.num_cpus_per_learner)),
        }
        splits_envs = self.num_env_runners > 1 and family == "sac"
        if self.num_envs is None and (splits_envs or self.num_envs_per_env_runner > 1):
            given["num_envs"] = max(self.num_env_runners, 1) * self.num_envs_per_env_runner
        given = read_settings({key: value for key, value in given.items() if value is not None})
        settings = resolve(self._inherited(given) | given, Path(self.folder))
        if idle := [key for key in given if not applies(key, settings)]:
            raise InputError(f"{idle[0]}: has no effect on {settings.algorithm} in {settings.env}.")
        return settings

    def _inherited(self, given: dict[str, Any]) -> dict[str, Any]:
        """Less SRM's settings where this config has no SRM, or says itself how wide the ring is."""
        has_srm = given.get("srm", any(key.startswith("srm.") for key in given))
        by_width = given.get("srm.width", self.recorded.get("srm.width")) is not None and "srm.r2" not in given
        left_out = ("srm.r2" if by_width else "srm.width") if has_srm else "srm."
        return {key: value for key, value in self.recorded.items() if not key.startswith(left_out)}

    def validate(self) -> None:
        if self.seed is not None:
            self.trial_seed, self.seed = self.seed, None
        known = {*vars(SettingsConfig()), "class"}  # `from_state` adds that one
        if unknown := [key for key in vars(self) if key not in known and not key.startswith("_")]:
            raise InputError(f"{unknown[0]}: no such setting. {nearest(unknown[0], known)}")
        if self.num_learners:
            raise InputError("num_learners must be 0: the learner and its replay live in the trial's own process.")
        self._refuse_what_would_be_ignored()
        self.settings()
        rate, self.lr = self.lr, None  # RLlib's own check knows no schedule that is written as a mapping
        try:
            super().validate()
        finally:
            self.lr = rate

    def _refuse_what_would_be_ignored(self) -> None:
        stock = AlgorithmConfig()
        for key, advice in _REFUSED.items():
            if getattr(self, config_attribute(key)) != getattr(stock, config_attribute(key)):
                raise InputError(f"{key}: Shiftlab's algorithms would ignore it. {advice}")
        classes = self.callbacks_class if isinstance(self.callbacks_class, list) else [self.callbacks_class]
        for name in _EPISODE_CALLBACKS:
            stock_callback = getattr(RLlibCallback, name)
            overridden = any(getattr(each, name, stock_callback) is not stock_callback for each in classes)
            if overridden or getattr(self, f"callbacks_{name}"):
                raise InputError(f"callbacks: {name} would never be called, as runners return arrays, not episodes.")

    def get_default_learner_class(self) -> type:
        return PixelLearner

    def get_default_rl_module_spec(self) -> Any:
        return RLModuleSpec(module_class=PixelModule)

    def model_settings(self) -> dict[str, Any]:
        return {"settings": asdict(self.settings())}


def _number(cpus: int | str) -> int:
    return 1 if cpus == "auto" else int(cpus)
