"""What Ray, Tune, records and replay cost."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.running import in_process, shiftlab_run, through_run
from benchmarks.timing import Row, in_turns, seconds
from shiftlab.agents.rollouts import Collector
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.rllib.checkpoint import Checkpoints
from shiftlab.store.location import Location
from shiftlab.sweep.capacity import usable_cores
from support.training import agent_of, settings_of


def _start_seconds() -> tuple[float, float]:
    """Of two trials in a row with one update each: from the command, and from the first trial's end, to that update."""
    default, started = settings_of(), time.time()
    spec = {
        "seeds": [0, 1],
        "frames": default.warmup_steps * default.observation.action_repeat,
        "sac.updates_per_step": 1.5 / default.warmup_steps,
        "resources.cpus": usable_cores(),
        "eval": {"episodes": 1, "curve_episodes": 0},
    }
    with shiftlab_run(spec, 2) as trials:
        while {trial.progress().state for trial in trials} - {"done", "failed"}:
            time.sleep(0.25)
        # The last diagnostics are written just after that update.
        updated, ended = (
            sorted(Path((trial.folder / name).uri).stat().st_mtime for trial in trials)
            for name in ("diagnostics.json", "progress.json")
        )
    return updated[0] - started, updated[1] - ended[0]


def overheads(rounds: int) -> Iterator[Row]:
    given = {"env": "dmc/hopper-stand", "warmup_steps": 20, "resources.cpus": 1}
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
            checkpoints = Checkpoints(Location.of(folder), agent.replay)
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
