"""The one update step of PPO, RDR and WAPPO. They differ only in their alignment term."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from shiftlab.agents import ppo_losses as losses
from shiftlab.agents.base import Agent, Pictures
from shiftlab.agents.ppo_networks import DomainCritic, PpoPolicy
from shiftlab.agents.rollouts import Segment
from shiftlab.augment.layout import channels_last, to_device
from shiftlab.augment.srm import draw_mask
from shiftlab.seeding import numpy_rng
from shiftlab.settings.schema import Settings


class Minibatch(NamedTuple):
    observations: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    advantages: Tensor


class RewardScale:
    """Divides rewards by the standard deviation of all discounted returns so far, and clips them to ±10."""

    def __init__(self, lanes: int, discount: float) -> None:
        self.discount = discount
        self.returns = np.zeros(lanes)
        self.moments = np.zeros(3)  # count, sum and sum of squares

    def __call__(self, rewards: np.ndarray, first: np.ndarray) -> np.ndarray:
        for reward, starts in zip(rewards, first, strict=True):
            self.returns = self.returns * self.discount * ~starts + reward
            self.moments += (len(reward), self.returns.sum(), self.returns @ self.returns)
        mean, mean_square = self.moments[1:] / self.moments[0]
        return (rewards / np.sqrt(max(mean_square - mean**2, 0) + 1e-8)).clip(-10, 10).astype(np.float32)


class PpoAgent(Agent):
    policy: PpoPolicy

    def __init__(self, settings: Settings, policy: PpoPolicy, critics: nn.Module, pictures: Pictures) -> None:
        super().__init__(settings, policy, critics, pictures)
        assert settings.ppo
        self.ppo, self.alignment, self.policy = settings.ppo, settings.alignment, policy
        self.critic = critics if isinstance(critics, DomainCritic) else None
        self.reward_scale = RewardScale(settings.num_envs, self.ppo.discount)
        rate = self.ppo.learning_rate
        self.optimizers = {
            "policy": torch.optim.Adam(policy.parameters(), rate, eps=1e-5, fused=True)
            if self.ppo.optimizer == "adam"
            else torch.optim.RMSprop(policy.parameters(), rate, eps=1e-5, foreach=True)
        }
        if self.critic and self.alignment:
            self.optimizers["critic"] = torch.optim.RMSprop(
                self.critic.parameters(), self.alignment.critic_rate, foreach=True
            )

    def steps_wanted(self) -> int:
        return self.ppo.rollout_steps

    def learn(self, segment: Segment | None) -> None:
        assert segment is not None
        self.agent_steps += segment.rewards.size
        rollout = self.prepare(segment)
        pixels = channels_last(rollout.observations).movedim(1, 3)  # once, and not in every epoch
        for _ in range(self.ppo.epochs):
            order = torch.randperm(len(rollout.actions), generator=self.rng("minibatches"), device=self.device)
            for rows in order.tensor_split(self.ppo.minibatches):
                self.update(
                    Minibatch(pixels.index_select(0, rows).movedim(3, 1), *(column[rows] for column in rollout[1:]))
                )

    def prepare(self, segment: Segment) -> Minibatch:
        """The whole rollout, flat and on the device, with its advantages."""
        values = segment.outputs["values"]
        next_values = np.concatenate([values[1:], self._values(segment.observations[-1])[None]])
        next_values[segment.terminated] = 0
        if (cut_off := segment.ended & ~segment.terminated).any():
            next_values[cut_off] = self._values(segment.final_observations[cut_off[segment.ended]])
        rewards = self.reward_scale(segment.rewards, segment.first)
        advantages = losses.generalized_advantages(
            rewards, values, next_values, segment.ended, self.ppo.discount, self.ppo.gae_lambda
        )
        outputs = segment.outputs
        columns = (segment.observations[:-1], outputs["actions"], outputs["log_probs"], values, advantages)
        return Minibatch(*(self._on_device(column).flatten(0, 1) for column in columns))

    def _on_device(self, array: np.ndarray) -> Tensor:
        return to_device(np.require(array, requirements="W"), self.device)

    @torch.no_grad()
    def _values(self, observations: np.ndarray) -> np.ndarray:
        return self.policy.judge(self.policy.encoder.floats(self._on_device(observations)))[1].cpu().numpy()

    def update(self, batch: Minibatch) -> None:
        images = self.policy.encoder.floats(batch.observations)
        loss = self._ppo_loss(images, batch) + self._consistency_term(images) + self._alignment_term(images)
        self.optimizers["policy"].zero_grad()
        loss.backward(inputs=list(self.policy.parameters()))
        nn.utils.clip_grad_norm_(self.policy.parameters(), self.ppo.max_grad_norm, foreach=True)
        self.optimizers["policy"].step()
        self.count_update()

    def _ppo_loss(self, images: Tensor, batch: Minibatch) -> Tensor:
        distribution, values = self.policy.judge(images)
        log_ratios = distribution.log_prob(batch.actions) - batch.log_probs
        ratios, entropy = log_ratios.exp(), distribution.entropy().mean()
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std(correction=0) + 1e-8)
        policy_loss = losses.policy_loss(ratios, advantages, self.ppo.clip)
        value_loss = losses.value_loss(values, batch.values, batch.values + batch.advantages, self.ppo.clip)
        with torch.no_grad():
            kl, clipped = (ratios - 1 - log_ratios).mean(), ((ratios - 1).abs() > self.ppo.clip).float().mean()
        self.note(policy_loss=policy_loss, value_loss=value_loss, entropy=entropy, kl=kl, clip_fraction=clipped)
        return policy_loss + self.ppo.value_weight * value_loss - self.ppo.entropy_weight * entropy

    def _consistency_term(self, images: Tensor) -> Tensor | float:
        """SRM's way in. The ratio above sees only the clean pictures that the actions were drawn from."""
        if self.settings.srm is None:
            return 0.0
        rng = numpy_rng(self.settings.seed, "srm", self.updates)
        mask = draw_mask(self.settings.srm, images, rng, lambda: self.draw_pictures("target", len(images))[:, -3:])
        if mask is None:
            return 0.0
        with torch.no_grad():
            clean = self.policy.judge(images if mask.label_source is None else images[mask.label_source])
        loss = losses.consistency_loss(*clean, *self.policy.judge(mask(images)))
        self.note(consistency_loss=loss)
        return self.ppo.consistency_weight * loss

    def _alignment_term(self, images: Tensor) -> Tensor | float:
        """The critic steps on every minibatch, and the λ term is on in every n-th."""
        if (alignment := self.alignment) is None:
            return 0.0
        confuses = (self.updates + 1) % alignment.every == 0
        if not confuses and self.critic is None:
            return 0.0
        count = alignment.batch_size or len(images)
        source_images = self.draw_pictures("source", count) if alignment.source_batch == "random" else images[:count]
        with torch.set_grad_enabled(confuses):
            target = self.policy.encoder.early_features(self.draw_pictures("target", len(source_images)))
        with torch.set_grad_enabled(confuses and not alignment.detach_source):
            source = self.policy.encoder.early_features(source_images)
        if self.critic:
            self.step_critic(source.detach(), target.detach())
        if not confuses:
            return 0.0
        distance = self.distance(source, target)
        self.note(**{"wasserstein" if self.settings.algorithm == "wappo" else "feature_distance": distance})
        return alignment.weight * distance

    def distance(self, source: Tensor, target: Tensor) -> Tensor:
        if self.critic:
            return losses.critic_distance(self.critic, source, target)
        if self.settings.algorithm == "rdr":
            return losses.squared_distance(source, target)
        return losses.matched_distance(source, target)

    def step_critic(self, source: Tensor, target: Tensor) -> None:
        assert self.critic
        self.optimizers["critic"].zero_grad()
        (-self.distance(source, target)).backward()
        self.optimizers["critic"].step()
        self.critic.clip()

    def state(self) -> dict[str, Any]:
        scale = self.reward_scale
        return super().state() | {"reward_scale": [scale.returns.tolist(), scale.moments.tolist()]}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.reward_scale.returns, self.reward_scale.moments = map(np.array, state["reward_scale"])
