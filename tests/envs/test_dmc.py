import colorsys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import gymnasium.utils.env_checker
import numpy as np
import pytest
from dm_control import suite
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import shiftlab
from shiftlab.envs import dmc_context
from shiftlab.envs.compositing import is_key_green
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.shifts.colors import fitted_colors
from shiftlab.suites.dmc import DmControl
from support.training import settings_of

DMC_ENVS = [f"dmc/{task}" for task in DmControl.tasks]
SHIFTS = [
    *("color_easy", "color_hard", "synthetic_easy", "synthetic_hard", "look:3", "camera_roll", "camera_aim:1"),
    *("lighting:1", "noise", "blur", "pixelate", "contrast", "own_domain:smudge"),
]


def play(env, steps=4):
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *env.action_space.shape))
    first = env.reset(seed=1)[0]
    observations, rewards, *_ = zip(*map(env.step, actions), strict=True)
    return np.stack([first, *observations]), rewards


def test_the_context_for_macos_draws_the_same_pictures_from_any_thread(monkeypatch):
    """MuJoCo backs it with this system's own interface."""

    def pictures():
        with shiftlab.make_env("dmc/cartpole-swingup", "color_hard") as env:
            return play(env)[0], type(env.envs.engine.lanes[0].physics.contexts.gl)

    usual, _ = pictures()
    monkeypatch.setattr(dmc_context._render, "Renderer", dmc_context._render.Renderer)  # to be put back
    monkeypatch.setattr(dmc_context, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.delenv("MUJOCO_GL")
    with ThreadPoolExecutor(1) as thread:
        drawn, context = thread.submit(pictures).result()
    assert context is dmc_context.MujocoContext and np.array_equal(drawn, usual)


def test_the_catalog_is_the_suite():
    assert sorted(DMC_ENVS) == sorted(f"dmc/{domain}-{task}" for domain, task in suite.ALL_TASKS)


@pytest.mark.parametrize("name", {name.split("-")[0]: name for name in DMC_ENVS}.values())
def test_every_model_renders_and_changes_colour(name):
    with PixelEnvs(settings_of(env=name)) as envs:
        frames = []
        for domain in ("train", "color_hard"):
            envs.use(domain)
            envs.reset(np.array([0]), np.array([1]))
            envs.step(np.array([0]), envs.action_space.high[None] / 2)
            frames.append(envs.newest_frames())
    assert frames[0].std() > 5 and not np.array_equal(*frames)


@pytest.mark.parametrize("task", ["cartpole-swingup", "walker-walk", "finger-spin", "cheetah-run", "ball_in_cup-catch"])
def test_rewards_and_pixels_are_dm_controls(task):
    stock, settings = (
        suite.load(*task.split("-"), task_kwargs={"random": 7}),
        settings_of(env=f"dmc/{task}", preset="paper"),
    )
    with PixelEnvs(settings) as envs:
        stock.reset()
        envs.reset(np.array([0]), np.array([7]))
        for action in np.random.default_rng(0).uniform(-1, 1, (6, *envs.action_space.shape)):
            expected = sum(stock.step(action).reward for _ in range(settings.observation.action_repeat))
            assert envs.step(np.array([0]), action[None])[0][0] == pytest.approx(expected)
        changes = []
        for seed in range(10):
            changes.append(np.abs(envs.newest_frames()[0].astype(int) - stock.physics.render(84, 84, camera_id=0)))
            envs.reset(np.array([0]), np.array([seed]))
            with stock.physics.reset_context():
                stock.physics.set_state(envs.engine.lanes[0].physics.get_state())
    stock.physics.free()
    assert changes[0].mean() < 0.1 and np.mean(changes) < 0.1
    assert max(change.mean() for change in changes) < 0.125  # a single frame may be a little further off


@pytest.mark.parametrize("domain", SHIFTS)
def test_a_domain_changes_pixels_and_nothing_else(domain):
    with shiftlab.make_env("dmc/walker-walk") as plain, shiftlab.make_env("dmc/walker-walk", domain) as shifted:
        (seen, rewards), (shifted_seen, shifted_rewards) = play(plain), play(shifted)
        assert rewards == shifted_rewards and np.abs(seen.astype(int) - shifted_seen).mean() > 1
        assert np.array_equal(play(shifted)[0], shifted_seen) and np.array_equal(play(plain)[0], seen)


@pytest.mark.parametrize("preset", ["laptop", "paper"])
@pytest.mark.parametrize("env", ["dmc/cartpole-swingup", "dmc/manipulator-bring_ball"])
def test_a_domain_leaves_no_trace_on_the_next(env, preset):
    with PixelEnvs(settings_of(env=env, preset=preset)) as envs:
        frames = []
        for domain in ("train", "color_hard", "train", "synthetic_hard", "train", "lighting:1", "train"):
            envs.use(domain)
            envs.reset(np.array([0]), np.array([1]))
            frames.append(envs.newest_frames())
    assert all(np.array_equal(frames[0], frame) for frame in frames[::2])


@pytest.mark.filterwarnings("ignore:.*not having a spec")
def test_it_is_a_gymnasium_env_whose_episodes_are_cut_off_at_1000_frames():
    with shiftlab.make_env("dmc/cartpole-swingup", "color_easy") as env:
        gymnasium.utils.env_checker.check_env(env)
        env.reset()
        endings = [env.step(np.zeros(1))[2:4] for _ in range(125)]
    assert endings == [(False, False)] * 124 + [(False, True)]


def test_colours_follow_the_fitted_distribution():
    drawn = [fitted_colors(0.1, np.random.default_rng(seed)) for seed in range(1500)]
    bodies = np.array([scene.body for scene in drawn])
    np.testing.assert_allclose([bodies.mean(0), bodies.std(0)], [[0.7, 0.5, 0.3], [0.1] * 3], atol=0.01)
    np.testing.assert_allclose(np.subtract(drawn[0].floor_squares, drawn[0].floor), 0.1)


def test_in_fast_pictures_the_tasks_own_background_changes_no_thin_limb(tmp_path):
    fast = {"observation.render": "fast"}
    with shiftlab.make_env("dmc/acrobot-swingup", **fast) as env:
        plain = np.stack([env.reset(seed=seed)[0][-3:] for seed in range(40)]).astype(int)
    Image.fromarray(np.median(plain, 0).astype(np.uint8).transpose(1, 2, 0)).save(tmp_path / "empty.png")
    with shiftlab.make_env("dmc/acrobot-swingup", f"video:{tmp_path}/empty.png", **fast) as env:
        composed = np.stack([env.reset(seed=seed)[0][-3:] for seed in range(40)])
    limbs = np.abs(plain - np.median(plain, 0)) > 15
    assert limbs.any() and np.abs(composed - plain)[limbs].mean() < 2


@pytest.mark.parametrize("preset", ["laptop", "paper"])
def test_a_picture_replaces_sky_and_floor_but_not_the_body(tmp_path, preset):
    Image.new("RGB", (9, 9), (10, 20, 250)).save(tmp_path / "blue.png")
    with shiftlab.make_env("dmc/walker-walk", f"video:{tmp_path}/blue.png", preset=preset) as env:
        frame = env.reset(seed=0)[0][-3:].transpose(1, 2, 0)
    assert 0.75 < (frame == (10, 20, 250)).all(-1).mean() < 0.98


@given(st.integers(0, 2**31))
def test_the_green_screen_is_the_benchmarks_range_of_hsv(seed):
    frame = np.random.default_rng(seed).integers(256, size=(10, 10, 3), dtype=np.uint8)
    hue, saturation, value = np.array([colorsys.rgb_to_hsv(*pixel) for pixel in frame.reshape(-1, 3).tolist()]).T
    expected = (abs(360 * hue - 142.5) <= 42.5 + 1e-9) & (saturation >= 80 / 255 - 1e-9) & (value >= 70)
    assert np.array_equal(is_key_green(frame).ravel(), expected)


@pytest.mark.parametrize("kind", ["noise", "blur", "pixelate", "contrast", "lighting", "camera_roll", "camera_aim"])
def test_a_shift_grows_with_its_strength(kind):
    def frames(domain):
        with shiftlab.make_env("dmc/walker-walk", domain) as env:
            return play(env, 1)[0].astype(int)

    plain = frames("train")
    assert 0 < np.abs(frames(f"{kind}:0.2") - plain).mean() < np.abs(frames(f"{kind}:1") - plain).mean()


def test_training_can_have_exactly_the_scored_pictures():
    def picture(render, for_scoring=False):
        with PixelEnvs(settings_of(observation={"render": render}), for_scoring=for_scoring) as envs:
            envs.reset(np.zeros(1, int), np.zeros(1, int))
            return envs.observations

    scored = picture("coarse", for_scoring=True)
    assert np.array_equal(picture("scored"), scored) and not np.array_equal(picture("full"), scored)
