"""PPO that meta-learns over several looks, and is then fine-tuned for k episodes in the target, with its rewards."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from shiftlab.agents.base import Pictures
from shiftlab.agents.loop import exploring
from shiftlab.agents.method import Stage
from shiftlab.agents.ppo import PpoAgent
from shiftlab.agents.ppo_networks import PpoPolicy
from shiftlab.agents.rollouts import Collector, Segment
from shiftlab.agents.terms import Metrics
from shiftlab.methods.ppo import PPO
from shiftlab.seeding import derive_seed
from shiftlab.settings.consistency import require_several_looks
from shiftlab.settings.fields import Traits, setting
from shiftlab.settings.schema import TARGET_REWARDS, Settings


class Reptile(PPO):
    source = "After Nichol et al. (2018), https://arxiv.org/abs/1803.02999"
    departures = ("Reptile's inner loop here reuses each look's share of one rollout, and collects none of its own.",)
    needs = (TARGET_REWARDS,)
    later_options = ("episodes", "fine_tuning_rate")

    @dataclass(frozen=True)
    class Options:
        step_size: float = setting(0.5, "How far the weights move towards a look's own.", scheduled=True, gt=0, le=1)
        episodes: int = setting(10, "k, the episodes of fine-tuning in the target.", ge=1, le=10_000)
        fine_tuning_rate: float = setting(3e-4, "The learning rate there.", gt=0, le=1)

    @classmethod
    def check(cls, settings: Settings) -> None:
        require_several_looks(settings)

    @classmethod
    def steps_for_stage(cls, options: Options) -> int:
        return 1000 * options.episodes

    def minibatches(self, looks: Tensor) -> Iterator[Tensor]:
        """For each look in turn: all epochs on its samples give θ′, and then θ ← θ + ε·(θ′ − θ)."""
        policy, present = self.agent.policy, looks.unique()
        for look in present[self._order(present)]:
            rows, start = (looks == look).nonzero()[:, 0], [each.detach().clone() for each in policy.parameters()]
            for _ in range(self.ppo.epochs):
                yield from rows[self._order(rows)].tensor_split(max(self.ppo.minibatches * len(rows) // len(looks), 1))
            with torch.no_grad():
                for parameter, before in zip(policy.parameters(), start, strict=True):
                    parameter.lerp_(before, 1 - self.options.step_size)

    def _order(self, items: Tensor) -> Tensor:
        return torch.randperm(len(items), generator=self.agent.rng("minibatches"), device=items.device)

    def stage_after(self) -> Stage:
        return FineTuning(self)


class FineTuning(Stage):
    """Plain PPO, with an update after each episode. All of it is one step, so a checkpoint needs only its result."""

    budget = 1
    policy: PpoPolicy

    def __init__(self, method: Reptile) -> None:
        self.method, self.policy = method, copy.deepcopy(method.agent.policy)
        self.policy.load_state_dict(method.agent.averaged_policy.state_dict())

    def parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {"policy": self.policy}

    def update(self) -> Metrics:
        parent, settings, options = self.method.agent, self.method.settings, self.method.options
        ppo = replace(self.method.ppo, minibatches=1, learning_rate=options.fine_tuning_rate)
        plain = replace(settings, ppo=ppo, num_envs=1, policy_averaging=0, srm=None, schedules={}, traits=Traits())
        agent = PpoAgent(PPO(plain), self.policy, nn.Module(), parent.actions, Pictures())
        agent.reward_scale.moments = parent.reward_scale.moments.copy()
        seed, episodes, steps = derive_seed(settings.seed, "fine-tuning"), 0, []
        assert parent.pictures.open_env
        with parent.pictures.open_env("target") as env:
            collector, explore = Collector(env, range(1), seed), exploring(self.policy, seed)
            for step in range(settings.stage_steps):
                steps.append(collector.collect(explore, step, 1))
                if steps[-1].ended.item():
                    agent.learn(Segment.one_after_another(steps))
                    episodes, steps = episodes + 1, []
                if episodes == options.episodes:
                    break
        return {"fine_tuning_episodes": torch.tensor(float(episodes))}
