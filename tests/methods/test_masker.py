import re

import numpy as np
import pytest
import torch
from PIL import Image

from shiftlab.cli.progress import trial_line
from shiftlab.envs.pixel_envs import stage_env
from shiftlab.errors import InputError
from shiftlab.evaluation.episodes import play_domains
from shiftlab.evaluation.export import export_onnx
from shiftlab.evaluation.policy import Policy
from shiftlab.methods.masker import scenes
from shiftlab.methods.masker.labels import masks_from_motion, pose_rarities
from shiftlab.sweep.grid import PlannedTrial
from shiftlab.sweep.preflight import check_trials
from shiftlab.sweep.sharing import main_training_key
from shiftlab.sweep.trial_run import TrialRun
from shiftlab.tools.preview import write_preview
from shiftlab.training import Trainer
from support.command import in_process
from support.training import TINY_SAC, settings_of, train_and_resume

ONLY = np.zeros(1, int)


@pytest.fixture(autouse=True)
def little_clutter(monkeypatch):
    monkeypatch.setattr(scenes, "CANVASES", 8)


def toy(algorithm, **given):
    sac = TINY_SAC | {"discount": 0.3, "padding": 1, "temperature": 0.05, "learning_rate": 3e-3}
    base = {"env": "support.toys:sides", "frames": 240, "warmup_steps": 80, "precision": "fp32", "sac": sac}
    base |= {"options": {"size": 40, "width": 8, "masker_updates": 2, "student_updates": 2}}
    return settings_of(algorithm=algorithm, observation={"size": 16, "frame_stack": 1}, **base | given)


@pytest.mark.parametrize("task", ["walker-stand", "finger-spin"])
def test_masks_from_motion_are_nearly_the_simulators_though_the_camera_follows_or_a_part_rests(task):
    frames, masks, rng = [], [], np.random.default_rng(0)
    with stage_env(settings_of(env=f"dmc/{task}", algorithm="masker")) as env:
        for seed in range(30):
            env.reset(ONLY, ONLY + seed)
            env.step(ONLY, rng.uniform(-1, 1, (1, *env.action_space.shape)))
            frames.append(env.observations[0, -3:].copy())
            masks.append(env.masks()[0] > 127)
    found, masks = masks_from_motion(torch.tensor(np.array(frames))).numpy() > 127, np.array(masks)
    assert (found & masks).sum() / (found | masks).sum() > 0.75 and 0.01 < masks.mean() < 0.15


def test_a_rare_pose_is_drawn_more_often_than_the_usual_one_and_an_empty_frame_can_be_drawn():
    masks = torch.zeros(101, 40, 40, dtype=torch.uint8)
    masks[:99, :20, 16:20], masks[99, 20:, 16:20] = 255, 255
    usual, rare, empty = pose_rarities(masks)[-3:]
    assert rare / usual == pytest.approx((0.99 / 0.01) ** 0.5, rel=0.15) and empty > 0


def test_it_learns_resumes_exactly_and_is_one_file_that_exports_and_shows_its_masks(tmp_path):
    settings = toy("privileged_masker", srm=True)
    policy, resumed = train_and_resume(
        settings, lambda agent: agent.final_policy and agent.stages["after"].updates > 280
    )
    torch.testing.assert_close(policy.pipeline.state_dict(), resumed.pipeline.state_dict(), rtol=0, atol=0)
    policy = Policy.from_bytes(policy.to_bytes())
    ((_, played),) = play_domains(policy, ["train"], 8)
    assert np.mean(played.returns) > 4 and played.opening.shape[1:] == (3, 40, 40)
    assert ((policy.masks(played.opening) > 127) == (played.opening[:, 0] > 127)).mean() > 0.9
    assert export_onnx(policy, tmp_path / "p.onnx") < 1e-3
    write_preview([PlannedTrial("", {}, settings)], tmp_path / "masks.png", policy)
    assert Image.open(tmp_path / "masks.png").height == 2 * 131


def test_every_frame_counts_and_a_larger_budget_trains_the_teacher_on():
    short = {"size": 40, "masker_updates": 0.02, "student_updates": 0.02}
    with Trainer(toy("masker", frames=120, options=short)) as small, Trainer(toy("masker", options=short)) as large:
        small.train()
        played = small.agent.agent_steps, small.agent.stages["after"].recording.played
        assert (*played, small.agent.frames) == (90, 30, 120)
        large.agent.restore(small.agent.state())
        assert large.agent.frames == 90 and large.agent.steps_wanted()


@pytest.mark.parametrize("task", ["cartpole-swingup", "walker-walk", "walker-stand", "finger-spin"])
def test_the_teacher_is_refined_before_its_frames_are_spent_and_all_fit_the_benchmarks_budget(task):
    settings = settings_of(env=f"dmc/{task}", algorithm="masker")
    first, last = settings.sac, settings.at(settings.main_steps * settings.observation.action_repeat).sac
    assert (first.target_entropy, last.target_entropy) == (-1, -3) and settings.final_frames <= 500_000
    assert last.muon_rate == pytest.approx(first.muon_rate / 10, rel=0.01)


def test_both_forms_share_a_teacher_and_only_one_is_privileged():
    own, privileged = toy("masker"), toy("privileged_masker", options={"size": 64})
    assert main_training_key(own) == main_training_key(privileged)
    assert (own.privileges, privileged.privileges) == ((), ("the simulator's masks",))
    with pytest.raises(InputError, match="no masks"):
        check_trials([(settings_of(env="gym/support.registered:Sides-v0", algorithm="support.methods:NeedsMasks"), [])])


def test_the_progress_line_moves_while_the_frames_stand_still(tmp_path, monkeypatch):
    lines = []
    advance = TrialRun.advance

    def watched(run):
        run.algorithm.pause_after_seconds = 1e-3
        lines.append(trial_line(run.trial, advance(run)))

    monkeypatch.setattr(TrialRun, "advance", watched)
    given = ["env=support.toys:sides", "frames=120", "warmup_steps=60", "eval.domains=noise", "seeds=0", "arms=masker"]
    in_process("run", "recipe", *given, "options.size=40", "eval.episodes=1", "--out", tmp_path / "out")
    shares = [int(share) for share in re.findall(r"90 of 120 frames; its last stage is (\d+)% done", "\n".join(lines))]
    assert len(set(shares)) > 3 and shares == sorted(shares) and "last stage" not in lines[0]


@pytest.mark.parametrize("algorithm", ["masker", "privileged_masker"])
def test_the_estimate_of_the_stages_time_weighs_each_of_its_parts(algorithm):
    costs = iter([1, 100, 10**4, 10**6])

    def time_of(work):
        work()
        return next(costs)

    with Trainer(toy(algorithm)) as trainer:
        steps = trainer.agent.settings.stage_steps
        seconds = trainer.agent.method.stage_after().seconds(time_of, 1.0)
    assert seconds == steps + 2 * steps * 100 + -(-steps // 10) * 10**4 + 2 * steps * 10**6
