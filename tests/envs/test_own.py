import subprocess
import sys
from contextlib import closing

import numpy as np
import psutil
import pytest
import torch

from shiftlab.agents.actions import Actions
from shiftlab.envs.own import OwnEngine
from shiftlab.envs.own_contract import BlankWatch
from shiftlab.errors import InputError
from shiftlab.shifts import Domain
from shiftlab.sweep.preflight import check_trials
from support.training import settings_of

BOTH, FIRST, SECOND = np.arange(2), np.array([0]), np.array([1])
PLAIN, STILL = Domain("plain"), np.zeros((2, 1), np.float32)


def engine_of(habit, count=2, **given):
    return closing(OwnEngine(settings_of(env=f"support.habits:{habit}", **given), count))


def look(number):
    return Domain(f"look:{number}", number)


@pytest.mark.parametrize(
    "habit, words",
    [
        ("huge", "bounded Box"),
        ("shared", "the same object twice"),
        ("shared_state", "cannot be paired"),
        ("unseeded", "cannot be paired"),
        ("bare_reset", r"one ndarray from reset, but must return \(observation, info\)"),
        ("no_seed", "takes no `seed`"),
        ("four_values", "4 values from step"),
        ("two_rewards", "not one finite number"),
        ("codes", "up to 2 only, like class numbers"),
        ("grey_stack", "a stack of frames"),
        ("black_look", "in look 1 is blank"),
        ("raising", r"in step with RuntimeError: No licence.\nAsk for one. \(habits.py, line \d+\)"),
        ("exiting", r"ended its process in step \(exit status 3\)"),
    ],
)
def test_a_habit_that_would_spoil_a_run_is_refused_before_it(habit, words):
    settings = settings_of(env=f"support.habits:{habit}")
    with pytest.raises(InputError, match=words):
        check_trials([(settings, ["look:1"] if habit == "black_look" else [])])


def test_an_integer_box_gets_the_nearest_whole_action():
    with engine_of("whole") as engine:
        engine.reset(BOTH, BOTH, [PLAIN] * 2)
        assert engine.step(BOTH, np.float32([[0.9], [-1.6]]))[1].tolist() == [1, -2]
        actions = Actions.of(engine.action_space)
    assert actions.to_env(torch.tensor([[0.45], [-0.8]])).tolist() == [[1], [-2]]  # as an exported policy gives them


@pytest.mark.parametrize("habit", ["scaling", "array_reward"])
def test_a_repeated_action_arrives_whole_each_time(habit):
    with engine_of(habit, observation={"action_repeat": 4}) as engine:
        engine.reset(BOTH, BOTH, [PLAIN] * 2)
        assert engine.step(BOTH, np.float32([[1], [-0.5]]))[1].tolist() == [4, -2]


@pytest.mark.parametrize("habit", ["global_draws", "one_buffer"])
def test_an_episode_is_the_same_alone_and_beside_another(habit):
    def episodes(engine, which, seeds):
        first = engine.reset(which, np.array(seeds), [PLAIN] * len(seeds))
        return np.stack([first, *(engine.step(which, STILL[which])[0] for _ in range(5))], axis=1)

    with engine_of(habit) as engine:
        together = episodes(engine, BOTH, [7, 8])
        np.testing.assert_array_equal(episodes(engine, SECOND, [7])[0], together[0])
    assert not np.array_equal(*together)


def test_neither_evaluation_nor_a_change_of_look_disturbs_a_training_env():
    with engine_of("one_screen") as training:
        training.reset(BOTH, BOTH, [PLAIN] * 2)
        with engine_of("one_screen") as evaluation:
            for number in (1, 2):
                assert evaluation.reset(BOTH, BOTH, [look(number)] * 2)[:, 0, 0, 0].tolist() == [40 + number] * 2
        training.reset(SECOND, SECOND, [look(5)])
        assert training.step(BOTH, STILL)[0][:, 0, 0, 0].tolist() == [40, 45]


def test_each_of_gymnasiums_mujoco_envs_draws_its_own_scene():
    red, blue = [255, 0, 0], [0, 0, 255]
    with engine_of("mujoco_ball") as engine:
        engine.reset(BOTH, BOTH, [look(0)] * 2)
        for looks, skies in (((1, 1), [blue, blue]), ((0, 1), [red, blue]), ((1, 0), [blue, red])):
            engine.reset(BOTH, BOTH, [look(number) for number in looks])
            assert engine.step(BOTH, STILL)[0][:, 0, 0].tolist() == skies


def test_pictures_that_turn_blank_are_an_error():
    with engine_of("fading", 1) as engine, pytest.raises(InputError, match="has gone blank"):
        for seed in range(5):
            engine.reset(FIRST, np.array([seed]), [PLAIN])
            for _ in range(20):
                engine.step(FIRST, STILL[:1])


def test_a_dot_may_leave_a_black_picture_but_a_grey_scene_may_not_turn_black():
    def watch_after(background):
        watch, frame = BlankWatch("It"), np.full((8, 8, 3), background, np.uint8)
        frame[0, 0] = 255
        watch.see(frame, first=True)
        for _ in range(200):
            watch.see(np.zeros_like(frame))
        return watch.in_a_row

    assert watch_after(0) == 200
    with pytest.raises(InputError, match="its last 50 pictures"):
        watch_after(40)


def test_an_env_that_hangs_is_named_and_ended():
    with engine_of("hanging") as engine:
        engine.reset(BOTH, BOTH, [PLAIN] * 2)
        assert engine.process.timeout < 60
        engine.process.timeout = 0.5
        with pytest.raises(InputError, match=r"'support.habits:hanging' hangs: .* in step"):
            engine.step(BOTH, STILL)
        assert not psutil.pid_exists(engine.process.process.pid)


def test_an_env_that_is_dropped_unclosed_leaves_no_process():
    engine = OwnEngine(settings_of(env="support.habits:process_number"), 1)
    engine.reset(FIRST, FIRST, [PLAIN])
    number = int(engine.step(FIRST, STILL[:1])[1][0])
    del engine
    assert not psutil.pid_exists(number)


def test_an_env_that_is_edited_in_mid_run_is_not_evaluated(tmp_path, monkeypatch):
    (file := tmp_path / "edited.py").write_text("from support.habits import Dot\ndef make(): return Dot(background=1)")
    monkeypatch.syspath_prepend(tmp_path)
    settings = settings_of(env="edited:make")
    with closing(OwnEngine(settings, 1)):
        file.write_text(file.read_text().replace("=1", "=20"))
        with pytest.raises(InputError, match="edited while it was in use"):
            OwnEngine(settings, 1)


@pytest.mark.parametrize(
    "given",
    [
        {"algorithm": "ppo", "env": "visual-cartpole", "eval.domains": "support.habits:raising_domain"},
        {"algorithm": "svea", "eval.domains": [], "sac.strong": "support.habits:raising_augmentation"},
    ],
)
def test_other_plug_ins_that_raise_are_bad_input_too(given):
    settings = settings_of(**given)
    with pytest.raises(InputError, match=r"IndexError: index 1000 .* \(habits.py, line \d+\)"):
        check_trials([(settings, settings.scored_domains)])


def test_training_survives_a_renderer_that_the_users_own_code_has_loaded():
    code = (
        "import shiftlab; from dm_control import suite; suite.load('cartpole', 'balance').physics.render(8, 8);"
        "shiftlab.train('visual-cartpole', frames=64, num_envs=2, ppo={'rollout_steps': 8})"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
