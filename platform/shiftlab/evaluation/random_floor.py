"""What a random policy scores: the floor for "share of return kept", and for telling whether a seed learnt."""

from shiftlab.agents.actions import Actions
from shiftlab.evaluation.episodes import evaluation_envs, play
from shiftlab.seeding import evaluation_episode_seeds, numpy_rng
from shiftlab.settings.schema import Settings


def random_returns(settings: Settings, episodes: int) -> list[float]:
    """It never looks, so one domain serves for all."""
    rng, seeds = numpy_rng(settings.seed, "random policy"), evaluation_episode_seeds(settings.seed, episodes)
    with evaluation_envs(settings, episodes) as envs:
        envs.engine.stop_drawing()
        actions = Actions.of(envs.action_space)
        return play(
            envs, lambda observations, *_: actions.to_env(actions.uniform(len(observations), rng)), seeds
        ).returns
