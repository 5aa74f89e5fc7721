"""A checkpoint's share of the default time between checkpoints, with 3,000 new frames and 57,000 saved before.

PYTHONPATH=tests .venv/bin/python benchmarks/checkpoint.py
"""

import tempfile
import time

import numpy as np

from shiftlab.agents.rollouts import Collector
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.rllib.checkpoint import Checkpoints
from shiftlab.store.folder import Place
from support.training import agent_of, settings_of

for preset in ("laptop", "paper"):
    settings = settings_of(preset=preset, frames="500k")
    with PixelEnvs(settings) as envs, tempfile.TemporaryDirectory() as folder:
        collector = Collector(envs, range(1), 0)
        agent, segment = agent_of(settings, collector.actions), collector.collect(collector.act_randomly, 0, 250)
        checkpoints = Checkpoints(Place.of(folder), agent.replay)
        for segments in (228, 12):
            for _ in range(segments):
                agent.replay.add(segment)
            agent.update(agent.replay.sample(2, 1, 0.99, np.random.default_rng(0)))  # gives the optimisers a state
            started = time.perf_counter()
            checkpoints.save({"agent": agent.state()})
            seconds = time.perf_counter() - started
    print(f"{preset}: {seconds:.2f} s, {seconds / settings.checkpoint.every_seconds:.2%}")
