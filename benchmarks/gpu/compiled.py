"""The compiled update, checked against the plain one in tests/support/oracle.py, and timed beside it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

from benchmarks.timing import Row, in_turns, seconds
from shiftlab.agents.actions import Actions
from shiftlab.agents.base import Pictures
from shiftlab.agents.build import build_agent, build_critics, build_policy
from shiftlab.agents.replay import Batch
from shiftlab.settings.fields import Traits
from shiftlab.settings.schema import Observation, Resources, Sac, Settings, Srm
from support.oracle import Oracle, assert_matches_the_oracle

ACTIONS = Actions(low=(-1.0,) * 6, high=(1.0,) * 6)
# Rounding errors stay small in a small network, so the check can be strict.
SMALL = {"observation": Observation(size=20), "sac": Sac(((6, 3, 2), (4, 3, 1)), 10, 12, batch_size=8)}


def _agent(device: torch.device, compiled: bool, **given: Any) -> Any:
    given["traits"] = Traits(weak="shift", strong=given["algorithm"] == "svea")
    settings = Settings(
        **{"frames": 1000, "sac": Sac(), "srm": Srm(), "resources": Resources(compile=compiled)} | given
    )
    policy = build_policy(settings, ACTIONS)
    critics = build_critics(settings, policy, ACTIONS)
    return build_agent(settings, policy.to(device), critics.to(device), ACTIONS, Pictures())


def _batch(agent: Any) -> Batch:
    count = agent.sac.batch_size
    now, later = torch.randint(256, (2, count, *agent.settings.observation_shape), dtype=torch.uint8)
    columns = (now, 2 * torch.rand(count, ACTIONS.size) - 1, torch.rand(count), torch.full((count,), 0.99), later)
    return Batch(*(column.to(agent.device, copy=True) for column in columns))


def _update_seconds(learner: Any, batch: Batch) -> float:
    calls = 50 if batch.actions.is_cuda else 2

    def work() -> None:
        for _ in range(calls):
            learner.update(batch)
        batch.rewards.cpu()  # waits for the device

    return seconds(work) / calls


def rows(device: torch.device) -> Iterator[Row]:
    for algorithm in ("svea", "drq"):
        small = _agent(device, True, algorithm=algorithm, precision="fp32", **SMALL)
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            assert_matches_the_oracle(small, [_batch(small) for _ in range(8)])
        eager, compiled = (_agent(device, compiled, algorithm=algorithm) for compiled in (False, True))
        timers = [partial(_update_seconds, each, _batch(eager)) for each in (Oracle(eager), eager, compiled)]
        in_turns(1, *timers)  # compiles
        times = in_turns(3, *timers)
        yield {
            "milliseconds an update": f"{algorithm}+srm",
            **{name: f"{1000 * each:.1f}" for name, each in zip(("plain", "eager", "compiled"), times, strict=True)},
            "plain over compiled": f"{times[0] / times[2]:.1f}×",
        }
