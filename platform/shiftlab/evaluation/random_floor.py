"""What a random policy scores: the floor for "share of return kept", and for telling whether a seed learnt."""

from collections.abc import Callable

import numpy as np

from shiftlab.agents.actions import Actions
from shiftlab.evaluation.episodes import evaluation_envs, play
from shiftlab.seeding import evaluation_episode_seeds, numpy_rng
from shiftlab.settings.catalog import DMC_EPISODE_FRAMES, env_kind
from shiftlab.settings.schema import Settings


def random_returns(settings: Settings, episodes: int) -> list[float]:
    """It never looks, so one domain serves for all."""
    rng, seeds = numpy_rng(settings.seed, "random policy"), evaluation_episode_seeds(settings.seed, episodes)
    is_dmc = env_kind(settings.env) == "dmc"
    with evaluation_envs(settings, 1 if is_dmc else episodes) as envs:
        actions = Actions.of(envs.action_space)

        def draw(count: int) -> np.ndarray:
            return actions.to_env(actions.uniform(count, rng))

        if is_dmc:
            return _play_unseen(settings, draw, seeds)
        return play(envs, lambda observations: draw(len(observations)), seeds).returns


def _play_unseen(settings: Settings, draw: Callable[[int], np.ndarray], seeds: np.ndarray) -> list[float]:
    """On stock dm_control, since drawing pictures that nobody looks at would take most of the time."""
    from dm_control import suite

    env = suite.load(*settings.env.removeprefix("dmc/").split("-"), task_kwargs={"random": 0})
    repeat, returns = settings.observation.action_repeat, []
    for seed in seeds:
        env.task.random.seed(int(seed))
        env.reset()
        total = 0.0
        for action in draw(-(-DMC_EPISODE_FRAMES // repeat)).repeat(repeat, axis=0)[:DMC_EPISODE_FRAMES]:
            step = env.step(action)
            total += float(step.reward)
            if step.last():
                break
        returns.append(total)
    env.physics.free()
    return returns
