"""The Algorithm behind every Shiftlab config: collect, learn, evaluate, save."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import ray
import torch
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.utils.metrics import (
    ENV_RUNNER_RESULTS,
    EPISODE_RETURN_MEAN,
    LEARNER_RESULTS,
    NUM_ENV_STEPS_SAMPLED_LIFETIME,
    NUM_EPISODES,
)
from ray.tune import PlacementGroupFactory

from shiftlab.agents.hardware import dedicate_process, uses_bf16, using_threads
from shiftlab.agents.loop import train_until
from shiftlab.agents.rollouts import Segment
from shiftlab.errors import InputError
from shiftlab.evaluation.episodes import play_domains
from shiftlab.evaluation.policy import Policy
from shiftlab.evaluation.policy_files import settings_in
from shiftlab.rllib.base_config import SettingsConfig
from shiftlab.rllib.checkpoint import Checkpoints
from shiftlab.rllib.learner import PixelLearner
from shiftlab.rllib.ray_private import NoEvaluationRunners
from shiftlab.settings.effect import applies
from shiftlab.settings.typed_input import FIELDS
from shiftlab.store.location import Location

FRAMES_PER_ITERATION = 2000
_RUNNER_RESTART_SECONDS = 180
_EPISODE_METRICS = [f"episode_{of}_{measure}" for of in ("return", "len") for measure in ("mean", "min", "max")]


class PixelAlgorithm(NoEvaluationRunners, Algorithm):
    """An iteration trains `FRAMES_PER_ITERATION` frames, or up to `pause_at_frames`, or for `pause_after_seconds`."""

    config: Any
    pause_at_frames: int | None = None
    pause_after_seconds = float("inf")

    @classmethod
    def get_default_config(cls) -> Any:
        return SettingsConfig(cls)

    @classmethod
    def default_resource_request(cls, config: Any) -> Any:
        try:
            return super().default_resource_request(config)
        except InputError:  # Tune asks in its driver, where this would end every trial. Let this one start and fail.
            return PlacementGroupFactory([{"CPU": 1}])

    def setup(self, config: Any) -> None:
        self.settings = config.settings()
        self.threads = self.settings.resources.cpus or 1
        if ray.is_initialized() and ray.get_runtime_context().get_actor_id():  # a trial's own process, not the caller's
            dedicate_process(self.threads)
        super().setup(config)
        self.learner: PixelLearner = (
            self.learner_group.foreach_learner(lambda learner: learner).result_or_errors[0].get()
        )
        self.agent = self.learner.agent
        self.env_runner.module = self.learner.module[DEFAULT_MODULE_ID]
        self._ended: list[tuple[float, int]] = []  # return and length of each episode since the last result
        # Tune wants a metric in every result, even before an episode has ended.
        self._episodes = dict.fromkeys(_EPISODE_METRICS, float("nan"))

    @property
    def frames(self) -> int:
        return self.agent.frames

    def has_reached(self, frames: int) -> bool:
        return self.agent.has_reached(frames)

    def training_step(self) -> None:
        goal, started = self.pause_at_frames or self.frames + FRAMES_PER_ITERATION, time.perf_counter()
        if self.config.frames is not None and not self.has_reached(self.settings.final_frames):
            goal = min(goal, self.settings.final_frames)
        with using_threads(self.threads):
            for segment in train_until(goal, self.agent, self._collect):
                self.learner.refresh_buffers()
                if segment:
                    self._ended += zip(segment.episode_returns.tolist(), segment.episode_lengths.tolist(), strict=True)
                if time.perf_counter() - started >= self.pause_after_seconds:
                    break

    def _collect(self, start: int, steps: int, at_random: bool) -> Segment:
        if not self.config.num_env_runners:
            return self.env_runner.sample(
                start=start, steps=steps, random_actions=at_random, meanwhile=self.agent.learn_ahead
            )
        weights, learner_bf16 = ray.put(self.env_runner.module.get_state(inference_only=True)), self.agent.bf16

        def sample(runner: Any) -> Segment:
            runner.module.set_state(ray.get(weights))
            # As the learner, so that PPO's first ratio is 1. But emulated bf16 would be ten times slower.
            runner.module.policy.encoder.bf16 = learner_bf16 and uses_bf16("auto", torch.device("cpu"))
            return runner.sample(start=start, steps=steps, random_actions=at_random)

        return Segment.side_by_side(self._on_runners(sample))

    def _on_runners(self, call: Callable[[Any], Any]) -> list[Any]:
        """One answer per runner that holds envs. A dead one is restarted and asked again."""
        if not (count := self.config.num_env_runners):
            return [call(self.env_runner)]

        def answer(runner: Any) -> tuple[int, Any]:
            try:
                return runner.worker_index, call(runner)
            except Exception as error:  # RLlib would log it and restart the runner, and the cause would be lost
                return runner.worker_index, error

        answers: dict[int, Any] = {}
        group, deadline = self.env_runner_group, time.monotonic() + _RUNNER_RESTART_SECONDS
        while missing := [index for index in range(1, count + 1) if index not in answers]:
            if time.monotonic() > deadline:
                raise RuntimeError(f"The env runners {missing} died and did not come back.")
            answers.update(group.foreach_env_runner(answer, local_env_runner=False, remote_worker_ids=missing))
            if len(answers) < count and not self.restore_env_runners(group):
                time.sleep(0.5)
        if errors := [each for each in answers.values() if isinstance(each, Exception)]:
            raise errors[0]
        return [answers[index] for index in sorted(answers)]

    def step(self) -> dict[str, Any]:
        frames, started = self.frames, time.perf_counter()
        result = super().step()
        seconds, diagnostics = time.perf_counter() - started, self.agent.diagnostics()
        if self.frames > frames:
            diagnostics["frames_per_second"] = (self.frames - frames) / seconds
        if feeds := self.learner.feeds.values():
            diagnostics["target_wait_share"] = sum(feed.seconds_waited for feed in feeds) / seconds
            for feed in feeds:
                feed.seconds_waited = 0.0
        learner_metrics, episodes = dict(diagnostics), len(self._ended)
        if episodes:
            returns, lengths = np.transpose(self._ended)
            values = (returns.mean(), returns.min(), returns.max(), lengths.mean(), lengths.min(), lengths.max())
            self._episodes, self._ended = dict(zip(_EPISODE_METRICS, map(float, values), strict=True)), []
            diagnostics["training_return"] = self._episodes[EPISODE_RETURN_MEAN]
        steps = self.agent.agent_steps
        return result | {
            "frames": self.frames,
            "agent_steps": steps,
            "updates": self.agent.updates,
            "timesteps_total": self.frames,
            "diagnostics": diagnostics,
            NUM_ENV_STEPS_SAMPLED_LIFETIME: steps,
            ENV_RUNNER_RESULTS: self._episodes | {NUM_EPISODES: episodes, NUM_ENV_STEPS_SAMPLED_LIFETIME: steps},
            LEARNER_RESULTS: {DEFAULT_MODULE_ID: learner_metrics},
            "done": self.config.frames is not None and self.has_reached(self.settings.final_frames),
        }

    def policy(self) -> Policy:
        """A frozen copy that acts without Ray."""
        return Policy.of(self.agent)

    def get_module(self, module_id: str = DEFAULT_MODULE_ID) -> Any:
        """It acts as the policy that is scored does now, which need not be the one that collects experience."""
        if module_id != DEFAULT_MODULE_ID:
            return None
        learning = self.learner.module[module_id]
        spaces = {DEFAULT_MODULE_ID: (learning.observation_space, learning.action_space)}
        module = self.config.get_rl_module_spec(spaces=spaces, inference_only=True).build()
        module.policy = self.policy().pipeline.network
        return module

    def evaluate(self, parallel_train_future: Any = None) -> dict[str, Any]:
        """Mean return and gap per domain, over `eval.episodes` paired episodes."""
        played = play_domains(self.policy(), self.settings.scored_domains, self.settings.eval.episodes)
        with using_threads(self.threads):
            means = {domain: float(np.mean(episodes.returns)) for domain, episodes in played}
        gaps = {domain: means["train"] - mean for domain, mean in means.items() if domain != "train"}
        return {"return": means, "gap": gaps, ENV_RUNNER_RESULTS: {EPISODE_RETURN_MEAN: means["train"]}}

    def training_state(self) -> dict[str, Any]:
        """With the replay, all that training needs to go on exactly as it would have."""
        lanes = self._on_runners(lambda runner: runner.collector.state())
        return {
            "agent": self.agent.state(),
            "lanes": {lane: state for share in lanes for lane, state in share.items()},
            "feeds": {side: feed.state() for side, feed in self.learner.feeds.items()},
        }

    def restore_training_state(self, state: dict[str, Any]) -> None:
        self.agent.restore(state["agent"])
        lanes = state["lanes"]
        self._on_runners(lambda runner: runner.collector.restore(lanes))
        for side, feed in self.learner.feeds.items():
            feed.restore(state["feeds"][side])

    def save_to_path(self, path: Any = None, **kwargs: Any) -> str:
        """RLlib's checkpoint, and beside it what that leaves out, and `policy.safetensors` for `load_policy`."""
        saved = super().save_to_path(path and Location.of(path).uri, **kwargs)
        place = Location.of(path or saved)
        Checkpoints(place / "training", self.agent.replay).save(self.training_state())
        (place / "policy.safetensors").write(self.policy().to_bytes())
        return saved

    def restore_from_path(self, path: Any, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("component"):
            self._adopt_recorded_defaults(Location.of(path))
        super().restore_from_path(Location.of(path).uri, *args, **kwargs)
        if not kwargs.get("component"):
            if (state := Checkpoints(Location.of(path) / "training", self.agent.replay).load()) is None:
                raise InputError(f"{path} holds no whole training state, so training would go on with an empty replay.")
            self.restore_training_state(state)

    def _adopt_recorded_defaults(self, checkpoint: Location) -> None:
        """A config holds only what was given. The rest must be what it was then, whatever today's preset says."""
        content = (checkpoint / "policy.safetensors").read()
        if content is None or self.config.resolved:
            return
        recorded = settings_in(content)
        config = self.config.copy(copy_frozen=False)
        learning = {
            key: value for key, value in recorded.identity().items() if key in FIELDS and applies(key, recorded)
        }
        config.recorded = {key: value for key, value in learning.items() if key not in ("env", "algorithm", "seed")}
        if config.settings() != self.settings:
            self.cleanup()
            self.config = config
            self.setup(config)

    def cleanup(self) -> None:
        if hasattr(self, "learner"):
            self.learner.shutdown()
        super().cleanup()
