import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv

import shiftlab
from shiftlab.agents.rollouts import Collector
from shiftlab.envs import cartpole
from shiftlab.envs.pixel_envs import PixelEnvs
from support.training import settings_of


def test_dynamics_are_gymnasiums_with_a_longer_pole():
    classic = CartPoleEnv()
    classic.length, classic.polemass_length = 5, 0.5
    classic.reset(seed=0)
    state = classic.state[None].copy()
    for action in np.random.default_rng(0).integers(2, size=30):
        classic.step(action)
        state = cartpole.advance(state, np.array([action]))
    np.testing.assert_allclose(state[0], classic.state)


def test_the_picture():
    parts = np.arange(5, dtype=np.uint8).repeat(3).reshape(1, 5, 3)
    upright, moved = cartpole.draw(np.array([[0, 0, 0, 0], [1.2, 0, 0.2, 0]]), parts.repeat(2, 0))[..., 0]
    assert np.flatnonzero(upright[57] == cartpole.CART).tolist() == list(range(22, 42))
    assert np.flatnonzero(moved[57] == cartpole.CART).tolist() == list(range(38, 58))
    assert abs(np.flatnonzero(moved[10] == cartpole.POLE).mean() + 0.5 - (48 + 41 * np.tan(0.2))) <= 0.5
    assert (upright[0, 32], upright[51, 32], upright[54, 0], upright[0, 0]) == (0, 2, 3, 4)


def test_looks_differ_in_pixels_only():
    def play(domain):
        with PixelEnvs(settings_of(env="visual-cartpole"), domain, 4) as envs:
            collector = Collector(envs, range(4), 0)
            return collector.collect(collector.act_randomly, 0, 300)

    source, target, many = play("train"), play("target"), play("look:1-50")
    assert source.terminated.any() and np.array_equal(source.ended, target.ended)
    assert np.abs(source.observations.astype(int) - target.observations).mean() > 10
    assert len(np.unique(many.observations[:, :, :, 0, 0].reshape(-1, 3), axis=0)) > 5


def test_episodes_are_cut_off_at_500():
    with shiftlab.make_env("visual-cartpole", preset="paper") as env:
        env.reset()
        endings = []
        for _ in range(500):
            env.envs.engine.states[:] = 0
            endings.append(env.step(0)[1:4])
    assert endings == [(1, False, False)] * 499 + [(1, False, True)]
