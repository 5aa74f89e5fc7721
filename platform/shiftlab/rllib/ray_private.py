"""Every use of Ray's private API. tests/rllib/test_ray_private.py fails when a release of Ray changes one of them.

Ray is imported only inside functions, because `local_ray` must first put its settings in place.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

# Settings of AlgorithmConfig that RLlib keeps under a private name, by their public one.
CONFIG_ATTRIBUTES = {
    name: f"_{name}"
    for name in (
        *("train_batch_size_per_learner", "env_to_module_connector", "module_to_env_connector", "learner_connector"),
        *("model_config", "rl_module_spec", "learner_class", "dont_auto_sync_env_runner_states"),
    )
}


def config_attribute(name: str) -> str:
    return CONFIG_ATTRIBUTES.get(name, name)


class ConfigHooks:
    """Mix it in ahead of AlgorithmConfig."""

    def model_settings(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def _model_config_auto_includes(self) -> dict[str, Any]:
        return self.model_settings()


class NoEvaluationRunners:
    """Mix it in ahead of an Algorithm whose `evaluate` plays its episodes itself."""

    @classmethod
    def _should_create_evaluation_env_runners(cls, eval_config: Any) -> bool:
        return False


@contextmanager
def starting_on_loopback(home: str) -> Iterator[dict[str, Any]]:
    """Call `ray.init` within it, with the arguments that it yields. Ray's own processes take `home` for theirs."""
    import ray

    # Trials need the real home, for logins and data. They inherit it from the raylet.
    start_raylet = mock.patch.dict(os.environ, HOME=str(Path.home()))(ray._private.services.start_raylet)
    # The constant is read when Ray is imported, which the caller may have done already.
    with (
        mock.patch.dict(os.environ, HOME=home),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.services.start_raylet", start_raylet),
    ):
        ray._raylet.AuthenticationTokenLoader.instance().reset_cache()
        yield {"_temp_dir": home}


def session_folder() -> str:
    import ray

    return ray._private.worker._global_node.get_session_dir_path()


def autoscaler_report() -> dict[str, Any]:
    """Of the autoscaler before version 2. Empty where there is none."""
    import ray
    from ray.experimental.internal_kv import _internal_kv_get

    status = json.loads(_internal_kv_get(ray._private.ray_constants.DEBUG_AUTOSCALING_STATUS) or "{}")
    return status.get("autoscaler_report") or {}


def storage_of(trainable: Any) -> Any:
    return trainable._storage
