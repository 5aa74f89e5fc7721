import gc
import os
from pathlib import Path

import pytest
import safetensors.torch
import torch
from hypothesis import settings

import shiftlab  # noqa: F401  It chooses the GL backend, which must happen before dm_control is imported.
from shiftlab.agents.hardware import dedicate_process
from shiftlab.agents.resnet import ResNetStart

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
dedicate_process(1)  # as in a trial's own process, so that both compute the same numbers

ROOT = Path(__file__).parents[1]
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_BASE_URL": "http://127.0.0.1:9",  # a test that forgets its stand-in server reaches nothing
    "SHIFTLAB_PLUGIN_PATH": os.pathsep.join([str(ROOT / "tests"), str(ROOT / "examples")]),
}


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SHIFTLAB_DATA", str(folder := tmp_path_factory.mktemp("data")))
    return folder


@pytest.fixture
def official_subset():
    """Part of the Generalization Benchmark's data, kept outside the project."""
    folder = Path(os.environ.get("SHIFTLAB_TEST_DATA", ROOT.parent / "shared/data"))
    if not any(folder.rglob("color_hard.pt")):
        pytest.skip("SHIFTLAB_TEST_DATA names no folder with the official colour tables and clips")
    return folder


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """A folder with a ResNet's file, of random weights."""
    torch.manual_seed(0)
    tensors = {
        name: each + 0.1 * torch.rand(each.shape) * ("bn" in name) for name, each in ResNetStart(4).state_dict().items()
    }
    safetensors.torch.save_file(tensors, (folder := tmp_path_factory.mktemp("resnet")) / "model.safetensors")
    return folder


def pytest_collection_modifyitems(items):
    """The slowest files first, so that the workers end together."""
    slowest = ("test_following_the_docs.py", "test_resume.py", "test_run.py", "test_algorithms.py")
    items.sort(key=lambda item: item.path.name not in slowest)
    gc.freeze()  # otherwise every full collection walks through all the libraries
