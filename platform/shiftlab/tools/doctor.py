"""`shiftlab doctor`. Simulators are tried in processes of their own, as a missing library can crash one."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shiftlab.errors import install_command
from shiftlab.media.official import DATA_SETS
from shiftlab.sweep.capacity import gib, usable_cores, usable_memory
from shiftlab.sweep.spec import shipped_specs

_LINUX_FIXES = {
    "rendering": "sudo apt-get install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0",
    "Procgen": "sudo apt-get install libqt5core5a libqt5gui5",
    "compiler": "sudo apt-get install g++",
}
_MACOS_FIXES = {
    "rendering": "unset MUJOCO_GL, so that MuJoCo renders through CGL",
    "Procgen": "brew install qt@5",
    "compiler": "xcode-select --install",
}
_RENDER = """
import shiftlab
with shiftlab.make_env("dmc/cartpole-swingup") as env:
    assert env.reset()[0].std() > 1, "the picture is blank"
    import torch
    torch.optim.Adam([torch.zeros(1)])  # it loads libraries that can clash with the renderer's
    print(env.envs.engine.lanes[0].renderer.driver_name())
"""
_PROCGEN = """
import envpool, shiftlab
with shiftlab.make_env("procgen/coinrun") as env:
    env.reset()
    print("envpool", envpool.__version__)
"""
# A build of torch can name a card for which it has no kernels.
_TORCH = """
import torch
ones = torch.ones(1, 1, 3, 3, device="cuda")
assert torch.nn.functional.conv2d(ones, ones @ ones).item() == 27, "the card computed a wrong result"
print(torch.cuda.get_device_name())
"""


@dataclass(frozen=True)
class Finding:
    name: str
    state: Literal["ok", "note", "FAIL"]
    detail: str
    fix: str = ""


def _probe(code: str) -> tuple[bool, str]:
    """Whether it ran, and its error or else the last line that it printed."""
    result = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=False)
    lines = (result.stderr if result.returncode else result.stdout).strip().splitlines()
    # CUDA's and the linker's errors go on for several lines after the one that names the cause.
    lines = [line for line in lines if re.match(r"[\w.]*Error: ", line)] or lines
    return result.returncode == 0, lines[-1] if lines else f"its process ended with status {result.returncode}"


def gpu_names() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    result = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
    return [line.split(" (UUID")[0] for line in result.stdout.splitlines() if line.startswith("GPU")]


def _fix(name: str) -> str:
    return (_MACOS_FIXES if sys.platform == "darwin" else _LINUX_FIXES)[name]


def _simulator(name: str, module: str, extra: str, code: str) -> Finding:
    if importlib.util.find_spec(module) is None:
        return Finding(name, "note", f"{module} is not installed", install_command(extra))
    works, detail = _probe(code)
    return Finding(name, "ok", detail) if works else Finding(name, "FAIL", detail, _fix(name))


def check_rendering() -> Finding:
    finding = _simulator("rendering", "dm_control", "dmc", _RENDER)
    software = any(name in finding.detail.lower() for name in ("llvmpipe", "softpipe", "swrast"))
    if finding.state == "ok" and software and gpu_names():
        fix = "install the driver's EGL library (libnvidia-gl or libegl-nvidia0), and leave MUJOCO_GL=egl"
        return Finding("rendering", "FAIL", f"in software ({finding.detail}), beside an idle GPU", fix)
    return finding


def _check_gpu() -> Finding:
    if sys.platform == "darwin":
        return Finding("GPU", "note", "Shiftlab does not train on Apple's GPUs, so trials use the CPU")
    if not (cards := gpu_names()):
        return Finding("GPU", "note", "none found, so trials train on the CPU")
    works, detail = _probe(_TORCH)
    if works:
        return Finding("GPU", "ok", f"{detail}; trials use it with resources.gpus=1, or share it with 0.25")
    fix = "install a CUDA build of torch that fits the driver and the card"
    return Finding("GPU", "FAIL", f"torch cannot use {cards[0]} ({detail})", fix)


def _check_compiler() -> Finding:
    compiler = os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")  # as torch chooses it
    if path := shutil.which(compiler):
        return Finding("compiler", "ok", path)
    return Finding("compiler", "note", f"{compiler} is absent, and only needed for resources.compile", _fix("compiler"))


def examine() -> Iterator[Finding]:
    yield check_rendering()
    yield _check_gpu()
    yield _simulator("Procgen", "envpool", "procgen", _PROCGEN)
    yield _check_compiler()
    for data in DATA_SETS.values():
        if data.present():
            yield Finding(f"data {data.name}", "ok", data.describe())
        else:
            yield Finding(
                f"data {data.name}", "note", "absent, and only needed if a spec asks", f"shiftlab data {data.name}"
            )
    yield Finding(
        "specs", "ok", f"the shipped ones, and schema.json for editors, are in {shipped_specs()['quickstart'].parent}"
    )
    free = shutil.disk_usage(Path.cwd()).free
    fix = "free some space, or put --out on another disk" if free < 2 * 2**30 else ""
    yield Finding("disk", "FAIL" if fix else "ok", f"{gib(free)} free here", fix)
    yield Finding("machine", "ok", f"{usable_cores()} cores, {gib(usable_memory())} of memory free")


def idle_gpu_notices(uses_gpu: bool, renders: bool) -> Iterator[str]:
    """For the start of a run."""
    if cards := gpu_names():
        if not uses_gpu:
            yield f"{cards[0]} is idle. Add resources.gpus=1 to train on it, or 0.25 for four trials at once."
        if renders and (finding := check_rendering()).state == "FAIL":
            yield f"Rendering runs {finding.detail}. To fix it, {finding.fix}."
