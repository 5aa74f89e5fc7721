import numpy as np
import pytest

from shiftlab.agents.rollouts import Collector
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.suites.procgen import RETURN_RANGES
from support.training import settings_of


def play(envs, steps):
    collector = Collector(envs, range(len(envs.observations)), 0)
    return collector.collect(collector.act_randomly, 0, steps)


@pytest.fixture(scope="module")
def two_looks():
    """A look's process takes seconds to load its assets, which are those of all games. So the games take turns."""
    settings = settings_of(env="procgen/coinrun")
    with PixelEnvs(settings, "train", 4) as source, PixelEnvs(settings, "target", 4) as target:
        yield source, target


@pytest.mark.parametrize("game", RETURN_RANGES)
def test_two_looks_in_one_process_differ_in_pixels_only(two_looks, game):
    settings = settings_of(env=f"procgen/{game}", procgen={"difficulty": ["easy", "hard"][len(game) % 2]})
    for envs in two_looks:
        envs.engine.settings, envs.engine.procgen = settings, settings.procgen
    source, target = (play(envs, 250) for envs in two_looks)
    assert np.array_equal(source.rewards, target.rewards) and np.array_equal(source.ended, target.ended)
    assert np.abs(source.observations.astype(np.int16) - target.observations).mean() > 5


def test_the_levels_protocol_trains_on_200_levels_and_tests_on_all():
    def distinct_openings(domain):
        with PixelEnvs(settings_of(env="procgen/maze", procgen={"protocol": "levels"}), domain, 300) as envs:
            envs.reset(np.arange(300), np.arange(300))
            return len({frame.tobytes() for frame in envs.observations})

    assert 100 < distinct_openings("train") <= 200 and distinct_openings("target") > 280


def test_no_step_is_lost_after_an_ending():
    import envpool

    with PixelEnvs(settings_of(env="procgen/starpilot"), "plain", 2) as envs:
        envs.reset(np.arange(2), np.array([5, 6]))
        stock = envpool.make("StarpilotEasy-v0", "gymnasium", num_envs=1, seed=[5])
        stock.reset()
        endings = 0
        for action in np.random.default_rng(0).integers(15, size=(500, 1)):
            reward, ended, _ = envs.step(np.array([0]), action)
            frame, expected, terminated, *_ = stock.step(action)
            assert (reward, ended) == (expected, terminated)
            if ended:
                endings += 1
                envs.reset(np.array([0]), np.array([0]))
                frame = stock.step(action)[0]
            assert np.array_equal(envs.observations[0], frame[0])
    assert endings > 1
