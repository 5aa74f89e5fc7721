"""What a random policy scores: the floor for "share of return kept", and for telling whether a seed learnt."""

from shiftlab.agents.actions import Actions
from shiftlab.evaluation.episodes import evaluation_envs, play
from shiftlab.seeding import evaluation_episode_seeds, numpy_rng
from shiftlab.settings.schema import Settings
from shiftlab.settings.suite import suite_of

_known: dict[tuple[object, ...], list[float]] = {}


def random_returns(settings: Settings, episodes: int) -> list[float]:
    """It never looks, so one domain serves for all. In a fixed task, so do the arms and cells of one seed."""
    if not suite_of(settings.env).fixed_tasks:
        return _play_at_random(settings, episodes)
    key = (settings.env, settings.seed, settings.observation.action_repeat, episodes)
    if key not in _known:
        _known[key] = _play_at_random(settings, episodes)
    return _known[key]


def _play_at_random(settings: Settings, episodes: int) -> list[float]:
    rng, seeds = numpy_rng(settings.seed, "random policy"), evaluation_episode_seeds(settings.seed, episodes)
    with evaluation_envs(settings, episodes) as envs:
        envs.engine.stop_drawing()
        actions = Actions.of(envs.action_space)
        return play(
            envs, lambda observations, *_: actions.to_env(actions.uniform(len(observations), rng)), seeds
        ).returns
