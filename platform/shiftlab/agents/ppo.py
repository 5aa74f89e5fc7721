"""The one update step of the PPO family. A method changes it through the hooks in ppo_method.py."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from shiftlab.agents import ppo_losses as losses
from shiftlab.agents.actions import Actions
from shiftlab.agents.base import Agent, Pictures
from shiftlab.agents.ppo_method import PolicyStep, PpoMethod
from shiftlab.agents.ppo_networks import PpoPolicy
from shiftlab.agents.rollouts import Segment
from shiftlab.agents.terms import add_terms, own_metrics
from shiftlab.augment.layout import channels_last, to_device
from shiftlab.augment.srm import draw_mask
from shiftlab.seeding import numpy_rng
from shiftlab.settings.schema import Ppo


class Minibatch(NamedTuple):
    observations: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    advantages: Tensor
    looks: Tensor
    rows: Tensor
    vectors: Tensor | None = None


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
    method: PpoMethod
    policy: PpoPolicy

    def __init__(
        self, method: PpoMethod, policy: PpoPolicy, critics: nn.Module, actions: Actions, pictures: Pictures
    ) -> None:
        super().__init__(method, policy, critics, actions, pictures)
        self.policy, method.networks = policy, critics
        self.reward_scale = RewardScale(self.settings.num_envs, self.ppo.discount)
        self.trained = [each for each in (*policy.parameters(), *method.extra_parameters()) if each.requires_grad]
        optimizer: torch.optim.Optimizer
        if self.ppo.optimizer == "adam":
            optimizer = torch.optim.Adam(self.trained, self.ppo.learning_rate, eps=1e-5, fused=True)
        else:
            optimizer = torch.optim.RMSprop(self.trained, self.ppo.learning_rate, eps=1e-5, foreach=True)
        self._adopt_optimizers({"policy": optimizer})

    @property
    def ppo(self) -> Ppo:
        """With scheduled values as they are now."""
        return self.method.ppo

    def _set_rates(self) -> None:
        self.optimizers["policy"].param_groups[0]["lr"] = self.ppo.learning_rate

    def _steps_wanted(self) -> int:
        return self.ppo.rollout_steps

    def _update_some(self) -> None:
        """None is ever owed: a rollout is learnt from at once."""

    def _take_in(self, segment: Segment) -> None:
        rollout = self.prepare(segment)
        pixels = channels_last(rollout.observations).movedim(1, 3)  # once, and not in every epoch
        self._segment = segment
        for rows in self.method.minibatches(rollout.looks):
            rest = [column[rows] for column in rollout[1:] if column is not None]
            self.update(Minibatch(pixels.index_select(0, rows).movedim(3, 1), *rest))
        del self._segment

    def successors(self, rows: Tensor) -> tuple[Tensor, Tensor | None, Tensor]:
        """The images and vectors that follow these rows of the rollout, and whether the episode goes on to them."""
        segment = self._segment
        steps, lanes = np.unravel_index(rows.cpu().numpy(), segment.rewards.shape)
        images = self.policy.encoder.floats(self._on_device(segment.observations[steps + 1, lanes]))
        vectors = self._on_device(segment.vectors[steps + 1, lanes]) if segment.vectors.size else None
        return images, vectors, self._on_device(~segment.ended[steps, lanes])

    def prepare(self, segment: Segment) -> Minibatch:
        """The whole rollout, flat and on the device, with its advantages."""
        values = segment.outputs["values"]
        last_values = self._values(segment.observations[-1], segment.vectors[-1])
        next_values = np.concatenate([values[1:], last_values[None]])
        next_values[segment.terminated] = 0
        if (cut_off := segment.ended & ~segment.terminated).any():
            endings = cut_off[segment.ended]
            next_values[cut_off] = self._values(segment.final_observations[endings], segment.final_vectors[endings])
        rewards = self.reward_scale(segment.rewards, segment.first)
        advantages = losses.generalized_advantages(
            rewards, values, next_values, segment.ended, self.ppo.discount, self.ppo.gae_lambda
        )
        outputs = segment.outputs
        columns = [segment.observations[:-1], outputs["actions"], outputs["log_probs"], values, advantages]
        columns += [outputs["looks"], np.arange(values.size).reshape(values.shape)]
        if segment.vectors.size:
            columns.append(segment.vectors[:-1])
        return Minibatch(*(self._on_device(column).flatten(0, 1) for column in columns))

    def _on_device(self, array: np.ndarray) -> Tensor:
        return to_device(np.require(array, requirements="W"), self.device)

    @torch.no_grad()
    def _values(self, observations: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        images = self.policy.encoder.floats(self._on_device(observations))
        _, values = self.policy.policy_and_value(images, self._on_device(vectors) if vectors.size else None)
        return values.cpu().numpy()

    def update(self, batch: Minibatch) -> None:
        images = self.policy.encoder.floats(batch.observations)
        features = self.policy.embed(images, batch.vectors)
        labels = batch.actions, batch.looks, batch.rows
        step = PolicyStep(images, batch.vectors, *labels, features, *self.policy.heads(features))
        loss = self._ppo_loss(step, batch) + self._consistency_term(images, batch.vectors)
        loss, terms = add_terms(loss, self.method.extra_losses(step), "ppo")
        self.optimizers["policy"].zero_grad()
        loss.backward(inputs=self.trained)
        nn.utils.clip_grad_norm_(self.trained, self.ppo.max_grad_norm, foreach=True)
        self.optimizers["policy"].step()
        self.note(**terms, **own_metrics(self.method.after_update(step), "after_update", "ppo"))
        self.count_update()

    def _ppo_loss(self, step: PolicyStep, batch: Minibatch) -> Tensor:
        distribution, values = step.distribution, step.values
        log_ratios = distribution.log_prob(batch.actions) - batch.log_probs
        ratios, entropy = log_ratios.exp(), distribution.entropy().mean()
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std(correction=0) + 1e-8)
        policy_loss = losses.policy_loss(ratios, advantages, self.ppo.clip)
        value_loss = losses.value_loss(values, batch.values, batch.values + batch.advantages, self.ppo.clip)
        with torch.no_grad():
            kl, clipped = (ratios - 1 - log_ratios).mean(), ((ratios - 1).abs() > self.ppo.clip).float().mean()
        self.note(policy_loss=policy_loss, value_loss=value_loss, entropy=entropy, kl=kl, clip_fraction=clipped)
        return policy_loss + self.ppo.value_weight * value_loss - self.ppo.entropy_weight * entropy

    def _consistency_term(self, images: Tensor, vectors: Tensor | None = None) -> Tensor | float:
        """SRM's way in. The ratio above sees only the clean pictures that the actions were drawn from."""
        srm = self.method.settings.srm
        if srm is None:
            return 0.0
        rng = numpy_rng(self.settings.seed, "srm", self.updates)
        mask = draw_mask(srm, images, rng, lambda: self.draw_pictures("target", len(images))[:, -3:])
        if mask is None:
            return 0.0
        samples = slice(None) if mask.label_source is None else mask.label_source
        vectors = None if vectors is None else vectors[samples]
        with torch.no_grad():
            clean = self.policy.policy_and_value(images[samples], vectors)
        loss = losses.consistency_loss(*clean, *self.policy.policy_and_value(mask(images), vectors))
        self.note(consistency_loss=loss)
        return self.ppo.consistency_weight * loss

    def state(self) -> dict[str, Any]:
        scale = self.reward_scale
        return super().state() | {"reward_scale": [scale.returns.tolist(), scale.moments.tolist()]}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.reward_scale.returns, self.reward_scale.moments = map(np.array, state["reward_scale"])
