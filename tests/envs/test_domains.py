"""What a domain's name means: its base, its draws, its clips, and the pictures that it is scored on."""

import numpy as np
import pytest
from dm_control import suite
from hypothesis import given
from hypothesis import strategies as st

import shiftlab
from shiftlab.agents.actions import Actions
from shiftlab.envs import dmc_context
from shiftlab.envs.domains import describe_domain, open_domains
from shiftlab.envs.pixel_envs import PixelEnvs, resize_frames
from shiftlab.errors import InputError
from shiftlab.evaluation.episodes import evaluation_envs
from shiftlab.evaluation.policy import Policy
from shiftlab.media.playlist import Playlist
from shiftlab.seeding import evaluation_episode_seeds
from shiftlab.settings.catalog import canonical_domain
from shiftlab.suites.dmc import DmControl
from support.training import settings_of

ONE = np.array([0])


def first_frames(envs, domain, seeds=(1,)):
    envs.use(domain)
    frames = []
    for seed in seeds:
        envs.reset(ONE, np.array([seed]))
        frames.append(envs.newest_frames()[0].astype(int))
    return np.stack(frames)


@pytest.mark.parametrize("given", [{}, {"observation.render": "fast"}, {"algorithm": "ppo"}, {"algorithm": "rad"}])
def test_every_agent_is_scored_on_the_benchmarks_picture_shrunk(given):
    stock = suite.load("walker", "walk", task_kwargs={"random": 1})
    stock.reset()
    settings = settings_of(env="dmc/walker-walk", **given)
    expected = resize_frames(stock.physics.render(84, 84, camera_id=0).copy()[None], settings.render_size)
    stock.physics.free()
    with evaluation_envs(settings, 1) as envs:
        assert np.abs(first_frames(envs, "train") - expected).mean() < 0.1


def test_the_laptop_trains_on_nearly_the_pictures_that_it_is_scored_on():
    settings = settings_of(env="dmc/walker-walk")
    with PixelEnvs(settings) as training, evaluation_envs(settings, 1) as scoring:
        assert np.abs(first_frames(training, "train") - first_frames(scoring, "train")).mean() < 1.5


def test_a_laptop_policy_shrinks_the_benchmarks_observations_itself():
    policy = Policy(settings_of(), Actions(low=(-1.0,), high=(1.0,)))
    with shiftlab.make_env("dmc/cartpole-swingup", preset="paper") as large, policy.make_env() as small:
        observations = [env.reset(seed=3)[0] for env in (large, small)]
    assert [len(each[0]) for each in observations] == [84, 32]
    np.testing.assert_array_equal(*map(policy, observations))


@pytest.mark.parametrize(
    "env, trained_in",
    [
        ("dmc/cartpole-swingup", "look:1"),
        ("dmc/cartpole-swingup", ["color_hard", "synthetic_hard", "camera_roll:0.5"]),
        ("visual-cartpole", "look:1-9"),
        ("procgen/starpilot", "look:1"),
        ("support.toys:sides", "look:1"),
    ],
)
def test_a_shift_applies_to_the_look_that_was_trained_in(env, trained_in):
    settings = settings_of(env=env, train_domain=trained_in)
    with evaluation_envs(settings, 1) as envs:
        trained, noisy = (first_frames(envs, name, range(4)) for name in ("train", "noise:0.01"))
    assert 0 < np.abs(trained - noisy).mean() < 0.6
    assert describe_domain(settings, "noise:0.01").startswith("applied to ")


def test_a_shift_replaces_the_training_shift_of_its_own_kind_and_plain_names_the_base():
    def body(trained_in, name):
        return next(open_domains(settings_of(train_domain=trained_in), name)[0][0].scenes(5)).body

    assert body("color_easy", "color_hard") == body("plain", "color_hard") != body("look:1", "color_hard")
    assert body("look:1", "plain+noise:0.5") == body("plain", "train") != body("look:1", "noise:0.5")


def test_validation_and_test_draws_are_independent():
    def domain(name):
        return open_domains(settings_of(), name)[0][0]

    easy, hard = (
        [next(domain(name).scenes(seed)).body[1] for seed in range(300)] for name in ("color_easy", "color_hard")
    )
    assert abs(np.corrcoef(easy, hard)[0, 1]) < 0.15
    clouds = [next(domain(name).backgrounds(0, 32)).astype(int) for name in ("synthetic_easy", "synthetic_hard")]
    assert np.abs(clouds[0] - clouds[1]).mean() > 10


@pytest.mark.parametrize(
    "given",
    [
        {"target.domain": "color_hard", "eval.validation": "target", "eval.domains": "color_hard"},
        {"eval.validation": "look:3", "eval.domains": "look:1-5"},
        {"eval.validation": "plain+noise", "eval.domains": "noise:0.5"},
    ],
)
def test_a_validation_domain_that_is_a_test_domain_is_refused(given):
    with pytest.raises(InputError, match="would flatter"):
        settings_of(**given)


@pytest.mark.parametrize(
    "typed, name",
    [
        ("noise + Color_Hard", "color_hard+noise:0.5"),
        ("camera_roll:0.2+synthetic_easy+look:3", "look:3+synthetic_easy+camera_roll:0.2"),
        ("blur:1+video:/c++/a+b.mp4", "video:/c++/a+b.mp4+blur:1"),
        ("video:/a+noise/b+noise:1", "video:/a+noise/b+noise:1"),
    ],
)
def test_shifts_join_in_any_order(typed, name):
    assert canonical_domain(typed, "dmc/walker-walk", DmControl(), "") == name


def test_joined_shifts_all_show():
    with PixelEnvs(settings_of(env="dmc/walker-walk")) as envs:
        names = ["color_hard+synthetic_easy+camera_roll:1"]
        scene = next(open_domains(envs.settings, names[0])[0][0].scenes(1))
        assert scene.roll and scene.screen and scene.body != type(scene).body
        assert np.abs(first_frames(envs, names[0]) - first_frames(envs, "train")).mean() > 20


def clips_shown(count, seed, episodes):
    playlist = Playlist([None] * count, settings_of(seed=seed), from_the_start=True)
    return [playlist.clip(int(each)) for each in evaluation_episode_seeds(seed, episodes)]


@given(st.integers(1, 120), st.integers(0, 1000), st.integers(1, 250))
def test_episodes_show_every_clip_equally_often(count, seed, episodes):
    assert np.ptp(np.bincount(clips_shown(count, seed, episodes), minlength=count)) <= 1


def test_five_seeds_of_ten_episodes_see_fifty_of_a_hundred_clips():
    assert len({clip for seed in range(5) for clip in clips_shown(100, seed, 10)}) == 50


def test_episodes_begin_all_along_a_long_video(tmp_path):
    np.save(tmp_path / "long.npy", np.arange(1000).repeat(3).reshape(-1, 1, 1, 3).repeat(8, 1).repeat(8, 2) // 4)
    settings = settings_of(eval={"domains": f"video:{tmp_path}/long.npy"})
    with evaluation_envs(settings, 1) as envs:
        corners = first_frames(envs, settings.eval.domains[0], evaluation_episode_seeds(0, 10))[:, 0, 0, 0]
    assert np.diff([0, *sorted(corners), (1000 - 127) // 4]).max() < 35


def test_quadruped_is_filmed_from_close_by():
    def share_of_body(**given):
        with shiftlab.make_env("dmc/quadruped-walk", **given) as env:
            red, _, blue = env.reset(seed=0)[0][-3:].astype(int)
        return (red > blue + 20).mean()

    assert share_of_body() > 0.03 > 0.01 > share_of_body(observation={"camera": 0})
    with pytest.raises(InputError, match="no camera 9"):
        shiftlab.make_env("dmc/walker-walk", observation={"camera": 9})


def test_a_trial_draws_on_the_card_that_it_trains_on(monkeypatch):
    from dm_control._render.pyopengl import egl_renderer

    assert dmc_context._cuda_number(egl_renderer.EGL.eglQueryDevicesEXT()[-1]) is None  # the software renderer
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    monkeypatch.setattr(dmc_context.os, "environ", dict(dmc_context.os.environ))
    monkeypatch.setattr(egl_renderer, "EGL_DISPLAY", "first card")
    monkeypatch.setattr(egl_renderer.EGL, "eglQueryDevicesEXT", lambda _: ["hidden", "hidden", "ours"])
    monkeypatch.setattr(dmc_context, "_cuda_number", {"ours": 0}.get)
    opened = lambda: dmc_context.os.environ["MUJOCO_EGL_DEVICE_ID"]  # noqa: E731
    monkeypatch.setattr(egl_renderer, "create_initialized_headless_egl_display", opened)
    dmc_context.choose_context()
    assert egl_renderer.EGL_DISPLAY == "2"
