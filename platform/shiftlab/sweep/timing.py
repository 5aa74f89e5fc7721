"""How long a plan will take, from a few steps, updates and scored frames of each kind of trial."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from shiftlab.agents.hardware import using_threads
from shiftlab.agents.loop import collect_with
from shiftlab.agents.sac import SacAgent
from shiftlab.evaluation.episodes import evaluation_envs
from shiftlab.settings.footprint import batch_size
from shiftlab.settings.schema import Resources, Settings
from shiftlab.settings.suite import load_suite
from shiftlab.sweep.grid import Plan, PlannedTrial
from shiftlab.sweep.search import contests_in
from shiftlab.sweep.sharing import main_training_key
from shiftlab.training import Trainer

MAX_MEASURED = 6  # kinds of trial; others take the cost of the first
MEASURE_SECONDS = 0.2
LARGEST_BATCH_PIXELS = 100_000  # a larger batch is measured in part, and scaled up
ASSUMED_EPISODE_FRAMES = 500  # where a suite's episodes have no fixed length


@dataclass(frozen=True)
class Costs:
    """In seconds of one core."""

    agent_step: float  # with its share of the updates
    scored_step: float
    stage_after: float  # per agent step of the budget


def _seconds(work: Callable[[], object]) -> float:
    work()  # the first call builds kernels
    calls, started = 0, time.perf_counter()
    while calls < 2 or time.perf_counter() - started < MEASURE_SECONDS:
        work()
        calls += 1
    return (time.perf_counter() - started) / calls


def measure(settings: Settings) -> Costs:
    batch = min(batch_size(settings), max(LARGEST_BATCH_PIXELS // settings.observation.size**2, 8))
    steps = max(-(-batch // settings.num_envs), 2)
    small = replace(
        settings,
        sac=settings.sac and replace(settings.sac, batch_size=batch, replay_size=1000),
        ppo=settings.ppo and replace(settings.ppo, rollout_steps=steps, minibatches=1),
        target=replace(settings.target, size=8, policy="random"),
        resources=Resources(),
    )
    with using_threads(1), Trainer(small, overlay_count=8) as trainer:
        agent, collect = trainer.agent, collect_with(trainer.collector, trainer.agent.policy, 0)
        stepping = _seconds(lambda: collect(0, 1, False)) / settings.num_envs
        segment, scale = collect(0, steps, False), batch_size(settings) / batch
        if isinstance(agent, SacAgent):
            agent.replay.add(segment)
            sample = agent.replay.sample(batch, 1, 0.9, np.random.default_rng(0))
            learning = _seconds(lambda: agent.update(sample)) * scale * agent.sac.updates_per_step
        else:
            learning = _seconds(lambda: agent.learn(segment)) / segment.rewards.size
        stage = agent.method.stage_after()
        later = stage.seconds(_seconds, scale) / settings.agent_steps if stage else 0.0
        with evaluation_envs(settings, 1) as envs:
            only = np.zeros(1, np.int64)
            scoring = _seconds(lambda: envs.reset(only, only))
    return Costs(stepping + learning, scoring, later)


def _scored_steps(settings: Settings) -> float:
    evaluation, frames = settings.eval, load_suite(settings.env).episode_frames or ASSUMED_EPISODE_FRAMES
    on_the_way = (settings.frames - 1) // evaluation.every if evaluation.every else 3
    episodes = evaluation.episodes + on_the_way * min(evaluation.curve_episodes, evaluation.episodes)
    return episodes * len(settings.scored_domains) * frames / settings.observation.action_repeat


def estimate_seconds(plan: Plan) -> tuple[float, float]:
    """Of one core: for all of the plan, and for its longest trial."""
    measured: dict[object, Costs] = {}

    def costs_of(settings: Settings) -> Costs:
        kind = (settings.env, settings.algorithm, settings.preset, settings.observation)
        if kind not in measured:
            measured[kind] = measure(settings) if len(measured) < MAX_MEASURED else next(iter(measured.values()))
        return measured[kind]

    trials: list[PlannedTrial] = plan.trials
    total = longest = 0.0
    if plan.spec.search:
        contests, trials = contests_in(plan)
        for contest in contests:
            settings = contest.cells[0].settings
            costs, rounds = costs_of(settings), sum(count for count, _ in contest.schedule) * len(contest.seeds)
            total += contest.frames / settings.observation.action_repeat * (costs.agent_step + costs.stage_after)
            total += rounds * _scored_steps(contest.trials_of(contest.cells[0], 1)[0].settings) * costs.scored_step
            trials += [trial for trial in contest.trials if trial.cell == contest.cells[0].cell]
    trained = set()
    for trial in trials:
        settings, costs = trial.settings, costs_of(trial.settings)
        main = settings.main_steps * costs.agent_step
        rest = settings.agent_steps * costs.stage_after + _scored_steps(settings) * costs.scored_step
        key = main_training_key(settings)
        total += rest if key in trained else main + rest
        trained.add(key)
        longest = max(longest, main + rest)
    return total, longest
