"""Ray still has each private name that Shiftlab relies on, and only one module uses any."""

import inspect
import re

import ray
from ray import tune
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

from shiftlab.rllib import ray_private
from support.manual import ROOT


def test_ray_still_has_them():
    stock = AlgorithmConfig()
    assert all(hasattr(stock, name) for name in ray_private.CONFIG_ATTRIBUTES.values())
    assert "_model_config_auto_includes" in inspect.getsource(AlgorithmConfig.model_config.fget)
    assert "_should_create_evaluation_env_runners" in inspect.getsource(Algorithm.setup)
    assert "self._storage = " in inspect.getsource(tune.Trainable.__init__)
    assert callable(ray._private.node.Node.get_session_dir_path)
    assert "ENABLE_RAY_CLUSTER" in inspect.getsource(ray._private.services)
    assert ray._private.ray_constants.DEBUG_AUTOSCALING_STATUS and ray.experimental.internal_kv._internal_kv_get
    with ray_private.starting_on_loopback("/nowhere") as arguments:
        assert all(f'"{name}"' in inspect.getsource(inspect.unwrap(ray.init)) for name in arguments)


def test_no_other_module_uses_any():
    private = re.compile(r"\bray[\w.]*\._\w|from ray\S* import .*\b_\w")
    users = [file.name for file in (ROOT / "platform").rglob("*.py") if private.search(file.read_text())]
    assert users == ["ray_private.py"]
