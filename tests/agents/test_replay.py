import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shiftlab.agents.replay import Replay
from shiftlab.agents.rollouts import Collector
from support.training import agent_of, settings_of


class Numbered:
    """Each frame's pixels say (episode, step, 0). Odd episodes terminate, and even ones reach a time limit."""

    action_space, replayable = gymnasium.spaces.Box(-1, 1, (1,)), True

    def __init__(self, lanes, lengths):
        self.observations, self.lengths, self.episodes = np.zeros((lanes, 9, 1, 1), np.uint8), lengths, 0
        self.vectors, self.looks = np.zeros((lanes, 2), np.float32), np.zeros(lanes, int)

    def length(self, episode):
        return self.lengths[episode % len(self.lengths)]

    def reset(self, which, seeds):
        for lane in which:
            self.observations[lane, :, 0, 0] = [self.episodes, 0, 0] * 3
            self.vectors[lane] = self.episodes, 0
            self.episodes += 1

    def step(self, which, actions):
        pixels = self.observations[:, :, 0, 0]
        pixels[:, :6] = pixels[:, 3:].copy()
        pixels[:, 7] += 1
        self.vectors[:, 1] += 1
        ended = np.array([step == self.length(episode) for episode, step in pixels[:, 6:8].tolist()])
        return pixels[:, 7] * 1.0, ended & (pixels[:, 6] % 2 == 1), ended & (pixels[:, 6] % 2 == 0)


def filled(lanes, lengths, capacity, steps=40):
    envs, replay = Numbered(lanes, lengths), Replay(capacity, (9, 1, 1), 1, lanes, torch.device("cpu"), vector_size=2)
    collector = Collector(envs, range(lanes), 0)
    for start in range(0, steps, 4):
        replay.add(collector.collect(lambda seen, *_: {"actions": seen[:, 7, 0] / np.float32(100)}, start, 4))
    return envs, replay


@given(st.integers(1, 3), st.lists(st.integers(1, 9), min_size=1), st.sampled_from([30, 500]), st.integers(1, 4))
def test_samples_are_true_transitions(lanes, lengths, capacity, n_step):
    envs, replay = filled(lanes, lengths, capacity)
    unfinished = dict(envs.observations[:, 6:8, 0, 0].tolist())
    for now, action, reward, discount, later, vector, next_vector in zip(
        *replay.sample(50, n_step, 0.9, np.random.default_rng(0)), strict=True
    ):
        episode, step = now.flatten()[6:8].tolist()
        end = min(step + n_step, unfinished.get(episode, envs.length(episode)))
        for stack, newest in ((now, step), (later, end)):
            assert stack.view(3, 3).tolist() == [[episode, max(newest - age, 0), 0] for age in (2, 1, 0)]
        assert (vector.tolist(), next_vector.tolist()) == ([episode, step], [episode, end])
        assert action.item() == pytest.approx(step / 100)
        assert reward.item() == pytest.approx(sum(0.9**k * (step + k + 1) for k in range(end - step)))
        terminated = episode % 2 and end == envs.length(episode)
        assert discount.item() == pytest.approx(0 if terminated else 0.9 ** (end - step))


def test_every_step_is_drawn_and_every_frame_kept_once():
    _, replay = filled(1, [10], 500)
    assert replay.written == 40 + 4
    drawn = replay.sample(2000, 1, 0.9, np.random.default_rng(0)).observations[:, 6:8, 0, 0]
    assert len(drawn.unique(dim=0)) == 40


def test_the_ring_is_within_five_percent_of_one_frame_per_step():
    settings = settings_of(frames="400k")
    assert 1 <= agent_of(settings).replay.frames.nbytes / (settings.agent_steps * 3 * settings.render_size**2) < 1.05
