from unittest import mock

import numpy as np
import pytest
import torch

from shiftlab.agents.replay import Replay
from shiftlab.rllib.checkpoint import Checkpoints
from shiftlab.store.location import Location
from support.training import TINY_SAC, settings_of, train


@pytest.fixture
def saved(tmp_path):
    """Three checkpoints of a replay that grows by 50 frames each time."""
    replay = Replay(120, (3, 4, 4), 1, 1, torch.device("cpu"))
    checkpoints, frames = Checkpoints(Location.of(tmp_path), replay), np.arange(150, dtype=np.uint8).repeat(48)
    for step, chunk in enumerate(frames.reshape(3, 50, 3, 4, 4)):
        replay._write(chunk, np.zeros((50, 0)), None)
        checkpoints.save({"agent": {"agent_steps": step, "updates": step}})
    return tmp_path


def load(folder):
    replay = Replay(120, (3, 4, 4), 1, 1, torch.device("cpu"))
    state = Checkpoints(Location.of(folder), replay).load()
    return state["agent"]["updates"], replay.read_frames(replay.oldest, replay.written)[:, 0, 0, 0].tolist()


def test_frames_are_written_once_and_states_do_not_pile_up(saved):
    assert [name[:5] for name in Location.of(saved).names()] == ["frame"] * 3 + ["state"] * 2
    assert load(saved) == (2, list(range(30, 150)))


@pytest.mark.parametrize("pattern", ["state-*", "frames-*"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_the_one_before_stands_in_for_a_half_written_one(saved, pattern, kept):
    newest = max(saved.glob(pattern))
    newest.write_bytes(newest.read_bytes()[: int(newest.stat().st_size * kept)])
    assert load(saved) == (1, list(range(100)))


def test_a_wrapped_replay_samples_the_same_after_loading(tmp_path):
    settings = settings_of(env="support.toys:sides", frames=300, warmup_steps=1000, sac=TINY_SAC | {"replay_size": 100})
    agent = train(settings)[1]
    Checkpoints(Location.of(tmp_path), agent.replay).save({"agent": agent.state()})
    restored = Replay(len(agent.replay.frames), settings.observation_shape, 1, 1, torch.device("cpu"))
    Checkpoints(Location.of(tmp_path), restored).load()
    batches = [replay.sample(64, 3, 0.9, np.random.default_rng(0)) for replay in (agent.replay, restored)]
    torch.testing.assert_close(*(batch[:5] for batch in batches), rtol=0, atol=0)


@pytest.mark.parametrize("step", ["torch.load", "shiftlab.agents.replay.Replay.restore_frames"])
def test_too_little_memory_is_no_damage(saved, step):
    with mock.patch(step, side_effect=torch.OutOfMemoryError), pytest.raises(torch.OutOfMemoryError):
        load(saved)
    assert load(saved) == (2, list(range(30, 150)))


def test_what_could_not_be_read_is_never_deleted(saved):
    for file in saved.glob("state-*"):
        file.write_bytes(file.read_bytes().replace(b"agent_steps", b"agent_stops"))
    before = {file.name: file.read_bytes() for file in saved.iterdir()}
    checkpoints = Checkpoints(Location.of(saved), Replay(120, (3, 4, 4), 1, 1, torch.device("cpu")))
    assert checkpoints.load() is None
    for step in range(3):
        checkpoints.save({"agent": {"agent_steps": step, "updates": step}})
    assert {file.name: file.read_bytes() for file in saved.glob("unreadable-*/*")} == before
