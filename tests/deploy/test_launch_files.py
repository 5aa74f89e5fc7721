import runpy
from pathlib import Path

import pytest
import ray
from ray.autoscaler._private.util import prepare_config, validate_config
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("file", sorted(ROOT.glob("clusters/*.yaml")), ids=lambda file: file.name)
def test_cluster_files_fit_rays_schema_and_stop_nobodys_ray(file):
    config = prepare_config(YAML(typ="safe").load(file))
    validate_config(config)
    commands = " ".join(config["head_start_ray_commands"] + config["worker_start_ray_commands"])
    assert "ray stop" not in commands and "--dashboard-host=127.0.0.1" in commands and config["auth_mode"] == "token"


def test_kuberay_is_told_the_locked_version_of_ray():
    assert YAML(typ="safe").load(ROOT / "k8s/base/raycluster.yaml")["spec"]["rayVersion"] == ray.__version__


def test_submit_rejoins_what_the_remote_shell_split():
    rejoined = runpy.run_path(str(ROOT / "platform/submit.py"))["rejoined"]
    arguments = ["spec", "seeds=[0, 1]", "srm={r1: [0, 0.2], r2: 0.3}", "--out", "results"]
    assert rejoined(" ".join(arguments).split()) == arguments
