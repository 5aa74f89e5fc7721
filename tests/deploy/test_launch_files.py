import re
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


def test_the_aws_head_may_pass_the_workers_their_role():
    cluster = YAML(typ="safe").load(ROOT / "clusters/aws-spot.yaml")
    head, worker = (each["node_config"]["IamInstanceProfile"] for each in cluster["available_node_types"].values())
    resources = YAML(typ="safe").load(ROOT / "clusters/aws/roles.yaml")["Resources"]
    profiles = [each["Properties"] for each in resources.values() if each["Type"] == "AWS::IAM::InstanceProfile"]
    roles = {profile["InstanceProfileName"]: profile["Roles"][0]["Ref"] for profile in profiles}
    (policy,) = resources[roles[head["Name"]]]["Properties"]["Policies"]
    assert policy["PolicyDocument"]["Statement"] == [
        {"Effect": "Allow", "Action": "iam:PassRole", "Resource": {"Fn::GetAtt": [roles[worker["Name"]], "Arn"]}}
    ]


def test_both_images_have_a_compiler():
    _, base, *images = (ROOT / "docker/Dockerfile").read_text().split("\nFROM ")
    assert re.search(r"apt-get install .* g\+\+ ", base)
    assert [image.splitlines()[0] for image in images] == ["base AS cpu", "base AS cuda"]


def test_kuberay_is_told_the_locked_version_of_ray():
    assert YAML(typ="safe").load(ROOT / "k8s/base/raycluster.yaml")["spec"]["rayVersion"] == ray.__version__


def test_submit_rejoins_what_the_remote_shell_split():
    rejoined = runpy.run_path(str(ROOT / "platform/submit.py"))["rejoined"]
    arguments = ["spec", "seeds=[0, 1]", "srm={r1: [0, 0.2], r2: 0.3}", "--out", "results"]
    assert rejoined(" ".join(arguments).split()) == arguments
