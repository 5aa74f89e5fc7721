"""A user's suite and shift, through the public interface alone."""

import numpy as np
import pytest

import shiftlab
from shiftlab.errors import InputError
from shiftlab.evaluation.unlabelled import describe_training_data
from support.training import settings_of

TASK = "own_suite:Corridors/avoid"


def test_a_suite_gives_its_tasks_defaults_options_and_return_range():
    settings = settings_of(env=TASK, warmup_steps=5)
    assert (settings.frames, settings.warmup_steps, settings.traits.return_range) == (800, 5, (0, 10))
    assert "sha256" in describe_training_data(settings)["env"]
    with shiftlab.make_env(TASK, "look:night", options={"width": "5"}) as env:
        picture = env.reset(seed=0)[0]
        towards_the_mark = 1.0 if picture[0, 0, 24] == 160 else -1.0
        assert (picture[0, 0] == 160).sum() == 10 and env.step([towards_the_mark])[1] == 0


@pytest.mark.parametrize("env, words", [("own_suite:Corridors/avoyd", "'avoid'"), ("own_env:make/a", "subclass")])
def test_a_wrong_task_is_refused_by_name(env, words):
    with pytest.raises(InputError, match=words):
        settings_of(env=env)


def test_a_shift_can_move_within_an_episode_and_adds_to_a_built_in_one():
    def frames(domain):
        with shiftlab.make_env("dmc/cartpole-swingup", domain) as env:
            seen = [env.reset(seed=0)[0], *(env.step([0])[0] for _ in range(2))]
        return [each[-3:].transpose(1, 2, 0).astype(int) for each in seen]

    for step, (still, turned) in enumerate(zip(frames("train"), frames("support.shifts:Turning"), strict=True)):
        assert np.abs(np.rot90(still, step) - turned).mean() < 3
    assert np.abs(frames("support.shifts:Turning+camera_roll:1")[0] - frames("train")[0]).mean() > 3
