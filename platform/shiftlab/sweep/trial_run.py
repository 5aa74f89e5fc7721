"""One trial's life in a worker: resume, train, evaluate on schedule, checkpoint, finish."""

import platform
import time
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from statistics import fmean
from typing import Any

import torch
from ray.rllib.utils.metrics import ENV_RUNNER_RESULTS, NUM_EPISODES

from shiftlab.envs.domains import describe_domain
from shiftlab.errors import InputError
from shiftlab.evaluation.scoring import complete_scores, record_scores
from shiftlab.evaluation.unlabelled import describe_training_data
from shiftlab.rllib.checkpoint import Checkpoints
from shiftlab.rllib.config import PixelConfig
from shiftlab.store.records import Progress, Trial
from shiftlab.sweep.diagnostics import Span

REPORT_SECONDS = 3.0
DIAGNOSTIC_ROWS = 50
_LIBRARIES = ("shiftlab", "torch", "ray", "numpy", "gymnasium", "dm_control", "mujoco", "envpool")


class TrialRun:
    def __init__(self, trial: Trial, buffer_pool: str | None, storage: Any, donor: Trial | None = None) -> None:
        self.trial, self.settings = trial, trial.settings
        if (data := describe_training_data(self.settings)) != trial.training_data:
            raise InputError(f"This node's data is {data}, but the trial was planned with {trial.training_data}.")
        config = PixelConfig.of(self.settings)
        config.buffer_pool = (buffer_pool, trial.folder.uri) if buffer_pool else None
        self.algorithm = config.algo_class(config, storage=storage)
        self.algorithm.pause_after_seconds = min(REPORT_SECONDS, self.settings.checkpoint.every_seconds)
        self.checkpoints = Checkpoints(trial.folder / "checkpoint", self.algorithm.agent.replay)
        self.seconds_before, self.span = 0.0, Span()
        if state := self.checkpoints.load():
            self.algorithm.restore_training_state(state)
            self.seconds_before, self.span = state["seconds"], Span(**state.get("span", {}))
        elif donor and donor.progress().state == "done":
            self._take_over_from(donor)
        self.metrics: dict[str, float] = {}  # the latest returns, for Tune
        self.rows = [row for row in trial.diagnostics() if row["frames"] <= self.algorithm.frames]
        self.started = self.saved_at = time.monotonic()
        self.saved_seconds = self.seconds_before  # not frames, which stand still while a student learns
        self.machine = describe_machine(self.algorithm.agent.device, self.algorithm.agent.bf16)
        self.done = False

    def _take_over_from(self, donor: Trial) -> None:
        """Its main training is this trial's too. Where its checkpoint is gone, this one trains for itself."""
        state = Checkpoints(donor.folder / "checkpoint", self.algorithm.agent.replay).load()
        if state is None:
            return
        state["agent"]["stages"] = {}
        self.algorithm.restore_training_state(state)
        rows = donor.diagnostics()
        # If it ran a stage of its own, the last row has that stage's metrics and time in it.
        traits = donor.settings.traits
        self.trial.save_diagnostics(rows[:-1] if traits.stage_after and not traits.adapts_in_tests else rows)
        for scores in donor.all_scores():
            wanted = scores.stage == "curve" and scores.domain in self.settings.scored_domains
            if wanted and scores.data == describe_domain(self.settings, scores.domain):
                self.trial.save_scores(scores)

    @property
    def seconds(self) -> float:
        return self.seconds_before + time.monotonic() - self.started

    def advance(self) -> Progress:
        """Work for a few seconds."""
        deadline = time.monotonic() + self.algorithm.pause_after_seconds
        while time.monotonic() < deadline and not self.algorithm.has_reached(self.trial.final_frames):
            self._train()
        if self.algorithm.has_reached(self.trial.final_frames):
            self._finish()
        elif time.monotonic() - self.saved_at >= self.settings.checkpoint.every_seconds:
            self.save()
        agent = self.algorithm.agent
        progress = Progress(
            state="done" if self.done else "running",
            frames=agent.frames,
            updates=agent.updates,
            seconds=self.seconds,
            machine=self.machine,
            last_stage=agent.last_stage_share,
        )
        self.trial.save_progress(progress)
        return progress

    def _next_multiple(self, spacing: int) -> int:
        """One that has been collected but not yet learnt from is still to come."""
        passed = self.algorithm.frames // spacing * spacing
        last_round = self.settings.num_envs * self.settings.observation.action_repeat
        pending = self.algorithm.frames - passed < last_round and not self.algorithm.has_reached(passed)
        return passed if passed and pending else passed + spacing

    def _train(self) -> None:
        algorithm, evaluation, final = self.algorithm, self.settings.eval, self.trial.final_frames
        next_evaluation = self._next_multiple(evaluation.every or -(-final // 4))
        next_row = min(self._next_multiple(-(-final // DIAGNOSTIC_ROWS)), final)
        algorithm.pause_at_frames = min(next_evaluation, next_row)
        self._step()
        frames, agent = algorithm.frames, algorithm.agent
        if algorithm.has_reached(next_row):
            counters = {"frames": frames, "agent_steps": agent.agent_steps, "updates": agent.updates}
            # A trial that took over its main training has a row at these frames already.
            earlier = self.rows.pop() if self.rows and self.rows[-1]["frames"] == frames else {}
            self.rows.append(earlier | counters | self.span.means())
            self.metrics |= {name: value for name, value in self.rows[-1].items() if name == "training_return"}
            self.span = Span()
            self.trial.save_diagnostics(self.rows)
        episodes = min(evaluation.curve_episodes, evaluation.episodes)
        is_budget = frames == final or frames in self.trial.finished_budgets  # those scores are a saved policy's
        if episodes and not is_budget and algorithm.has_reached(next_evaluation):
            domains = [domain for domain in self.settings.scored_domains if not self.trial.scores(frames, domain)]
            record_scores(self.trial, algorithm.policy(), domains, episodes, frames, agent.updates)
            self._note_returns(frames)

    def _note_returns(self, frames: int) -> None:
        self.metrics |= {f"return/{each.domain}": fmean(each.returns) for each in self.trial.every_score(frames)}

    def _step(self) -> None:
        updates, started = self.algorithm.agent.updates, time.perf_counter()
        result = self.algorithm.step()
        episodes = result[ENV_RUNNER_RESULTS][NUM_EPISODES]
        self.span.add(result["diagnostics"], time.perf_counter() - started, result["updates"] - updates, episodes)

    def save(self, final: bool = False) -> None:
        seconds = self.seconds
        self.checkpoints.save(self.algorithm.training_state() | {"seconds": seconds, "span": asdict(self.span)}, final)
        self.saved_at, self.saved_seconds = time.monotonic(), seconds

    def _finish(self) -> None:
        self.save(final=True)  # it stays, so that a larger `frames` goes on from here
        policy = self.algorithm.policy()
        self.trial.budget_policy.write(policy.to_bytes())
        complete_scores(self.trial, self.settings.scored_domains, policy=policy, updates=self.algorithm.agent.updates)
        self._note_returns(self.trial.final_frames)
        self.done = True


def describe_machine(device: torch.device, bf16: bool) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    hardware = f"{platform.machine()} CPU, {torch.backends.cpu.get_cpu_capability()}"
    return {
        "versions": versions,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else hardware,
        "precision": "bf16" if bf16 else "fp32",
        "threads": torch.get_num_threads(),
    }
