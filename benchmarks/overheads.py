"""What Ray, Tune, records and replay cost."""

import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
from torch import Generator, Tensor

from benchmarks.running import in_process, shiftlab_run, through_run
from benchmarks.timing import Row, in_turns, seconds
from shiftlab.agents.rollouts import Collector
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.rllib.checkpoint import Checkpoints
from shiftlab.store.folder import Place
from shiftlab.sweep.capacity import usable_cores
from support.training import agent_of, settings_of


def stamp(images: Tensor, generator: Generator) -> Tensor:
    """An augmentation that tells when each update happens."""
    if len(images) == settings_of().sac.batch_size:  # not in the check before training
        with Path(os.environ["SHIFTLAB_STAMPS"]).open("a") as file:
            print(time.time(), file=file)
    return images


def _start_seconds() -> tuple[float, float]:
    """Of two trials in a row with one update each: from the command, and from the first trial's end, to that update."""
    sac = {"strong": f"{__name__}:stamp", "updates_per_step": 1.5 / settings_of().warmup_steps}
    spec = {"algorithm": "svea", "sac": sac, "seeds": [0, 1], "resources.cpus": usable_cores(), "eval.episodes": 1}
    spec |= {"frames": settings_of().warmup_steps * settings_of().observation.action_repeat, "eval.curve_episodes": 0}
    with tempfile.NamedTemporaryFile("r") as stamps, mock.patch.dict(os.environ, SHIFTLAB_STAMPS=stamps.name):
        started = time.time()
        with shiftlab_run(spec, 2) as trials:
            while {trial.progress().state for trial in trials} - {"done", "failed"}:
                time.sleep(0.25)
            ended = min(Path((trial.place / "progress.json").uri).stat().st_mtime for trial in trials)
        first, second = map(float, stamps)
    return first - started, second - ended


def overheads(rounds: int) -> Iterator[Row]:
    given = {"env": "dmc/cheetah-run", "warmup_steps": 20, "resources.cpus": 1}
    loops = (partial(in_process, f"loops:{name}", **given) for name in ("bare", "rllib_class"))
    bare, rllib, one, two = in_turns(rounds, *loops, *(partial(through_run, count, **given) for count in (1, 2)))
    yield {"what": "`shiftlab run` over the bare loop", "measured": f"{bare / one - 1:+.1%}"}
    yield {"what": "the RLlib class over the bare loop", "measured": f"{bare / rllib - 1:+.1%}"}
    yield {"what": "two trials' throughput over one's", "measured": f"{two / one:.2f}×"}
    first, further = np.median([_start_seconds() for _ in range(rounds)], axis=0)
    yield {"what": "command to first update", "measured": f"{first:.1f} s"}
    yield {"what": "a trial's end to the next one's first update", "measured": f"{further:.1f} s"}


def memory(rounds: int) -> Iterator[Row]:
    steps, resident = 60_000, lambda: psutil.Process().memory_info().rss
    for preset in ("laptop", "paper"):
        settings = settings_of(preset=preset, frames="10M", sac={"replay_size": steps})
        with PixelEnvs(settings) as envs, tempfile.TemporaryDirectory() as folder:
            collector = Collector(envs, range(1), 0)
            segment = collector.collect(collector.act_randomly, 0, 250)
            agent, sizes = agent_of(settings, collector.actions), []
            for _ in range(3):
                sizes.append(resident())
                for _ in range(steps // 250):
                    agent.replay.add(segment)
            checkpoints = Checkpoints(Place.of(folder), agent.replay)
            checkpoints.save({"agent": agent.state()})
            for _ in range(12):
                agent.replay.add(segment)
            saving = seconds(partial(checkpoints.save, {"agent": agent.state()}))
        filling, full = np.diff(sizes) / steps / (3 * settings.render_size**2)
        yield {
            "replay of 60,000 steps": preset,
            "frames per step": f"{filling:.3f}",
            "growth once full": f"{full:.3f}",
            "checkpoint of 3,000 new steps": f"{saving:.2f} s",
        }
