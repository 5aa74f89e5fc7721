"""Whether trials fit the machine or cluster, and how many fit at once."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import psutil

from shiftlab.errors import InputError
from shiftlab.settings.footprint import batch_size, disk_bytes, memory_bytes
from shiftlab.settings.schema import Settings
from shiftlab.store.location import Location
from shiftlab.store.records import Trial

MAX_DEFAULT_CPUS = 8  # batches are too small to keep more busy
# With less of a batch each, threads gain nothing, and beside one busy program they mostly wait for each other.
MIN_PIXELS_PER_THREAD = 100_000


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(int(min(cores, _cgroup_limit("cpu.max") / 100_000)), 1)  # the quota is in µs per 100 ms


def usable_memory() -> float:
    return min(psutil.virtual_memory().available, _cgroup_limit("memory.max"))


def usable_gpus() -> int:
    import torch

    return torch.cuda.device_count()


def _cgroup_limit(name: str) -> float:
    """A container's limit, which the host's totals do not show."""
    file = Path("/sys/fs/cgroup", name)
    return float(file.read_text().split()[0].replace("max", "inf")) if file.exists() else float("inf")


def gib(count: float) -> str:
    return f"{count / 2**30:.1f} GiB"


def with_default_cpus(settings: Settings, cores: int, trials: int) -> Settings:
    useful = batch_size(settings) * settings.observation.size**2 // MIN_PIXELS_PER_THREAD
    share = max(min(cores // trials - settings.resources.runners, useful, MAX_DEFAULT_CPUS), 1)
    return replace(settings, resources=replace(settings.resources, cpus=settings.resources.cpus or share))


def bundles(settings: Settings, with_memory: bool = False) -> list[dict[str, float]]:
    """What Ray reserves for one trial."""
    resources = settings.resources
    memory = {"memory": float(memory_bytes(settings))} if with_memory else {}
    return [{"CPU": resources.cpus or 1, "GPU": resources.gpus, **memory}, *[{"CPU": 1.0}] * resources.runners]


def refuse_unfit(settings: Settings, nodes: list[dict[str, float]], where: str) -> None:
    """`nodes` are as Ray describes their resources."""
    learner, *runners = bundles(settings)
    for name, key in (("CPU", "resources.cpus"), ("GPU", "resources.gpus")):
        if learner[name] > (most := max(node.get(name, 0) for node in nodes)):
            raise InputError(f"{key}: {learner[name]:g} can never be met: {where} has at most {most:g} on one node.")
    if not (hosts := [node for node in nodes if all(node.get(name, 0) >= need for name, need in learner.items())]):
        raise InputError(f"resources: no node of {where} has both {learner['CPU']} CPUs and {learner['GPU']:g} GPU.")
    if learner["CPU"] + len(runners) > (total := sum(node.get("CPU", 0) for node in nodes)):
        raise InputError(f"resources.runners: {len(runners)} and a learner need more than {where}'s {total:g} cores.")
    if (need := memory_bytes(settings)) > (most := max(node.get("memory", float("inf")) for node in hosts)):
        raise InputError(
            f"One trial needs about {gib(need)} of memory, but {where} has {gib(most)}. Lower sac.replay_size, "
            "target.size, the batch or observation.size."
        )


def refuse_full_disk(place: Location, trials: list[Trial]) -> None:
    if place.is_local:
        need = sum(disk_bytes(trial.settings) * (1 - trial.progress().frames / trial.final_frames) for trial in trials)
        existing = next(folder for folder in (Path(place.uri), *Path(place.uri).parents) if folder.exists())
        if need > (free := shutil.disk_usage(existing).free):
            raise InputError(f"These trials need about {gib(need)} in {place}, but {gib(free)} is free.")
