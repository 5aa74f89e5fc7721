"""The one update step of SAC, RAD, DrQ, SVEA and SADA. They differ only in their views (views.py)."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from shiftlab.agents.averaging import Follower
from shiftlab.agents.base import Agent, Pictures
from shiftlab.agents.compiling import compile_update
from shiftlab.agents.descent import Descent
from shiftlab.agents.hardware import replay_room
from shiftlab.agents.replay import Batch, Replay
from shiftlab.agents.rollouts import Segment
from shiftlab.agents.sac_networks import SacCritics, SacPolicy
from shiftlab.agents.views import Masks, Views, draw_masks, make_views, masked_count
from shiftlab.seeding import numpy_rng
from shiftlab.settings.footprint import replay_capacity
from shiftlab.settings.schema import Settings

Notes = dict[str, Tensor]
UPDATES_PER_CALL = 8  # the burst after warm-up comes in pieces, so that progress and checkpoints go on


class Due(NamedTuple):
    """The parts of an update that do not happen every time."""

    actor: bool  # with the temperature and the targets
    critic_muon_steps: int
    actor_muon_steps: int


def soft_target(rewards: Tensor, discounts: Tensor, next_q: Tensor, next_log_probs: Tensor, alpha: Tensor) -> Tensor:
    """y = r + γ · (min(Q₁′, Q₂′) − α · log π(a′ | o′))."""
    return rewards + discounts * (next_q.amin(0) - alpha * next_log_probs)


def critic_loss(q: Tensor, targets: Tensor) -> Tensor:
    """The two heads' mean squared errors, summed. Over two views, the mean is SVEA's ½·E(weak) + ½·E(strong)."""
    return (q - targets).square().mean(1).sum()


def actor_loss(q: Tensor, log_probs: Tensor, alpha: Tensor) -> Tensor:
    """E[α · log π(a | o) − min(Q₁, Q₂)]."""
    return (alpha * log_probs - q.amin(0)).mean()


def temperature_loss(alpha: Tensor, entropy: Tensor, action_size: int) -> Tensor:
    """α · (H − H*), with target entropy H* = −dim(action)."""
    return alpha * (entropy + action_size)


class SacAgent(Agent):
    policy: SacPolicy
    replay: Replay

    def __init__(
        self, settings: Settings, policy: SacPolicy, critics: SacCritics, action_size: int, pictures: Pictures
    ) -> None:
        super().__init__(settings, policy, critics, pictures)
        assert settings.sac
        self.sac, self.policy, self.critics = settings.sac, policy, critics
        room = replay_room(self.device, settings.resources.gpus)
        self.replay = Replay(
            replay_capacity(settings), settings.observation_shape, action_size, settings.num_envs, self.device, room
        )
        rates = self.sac.learning_rate, self.sac.muon_rate
        self.descents = {
            "critic": Descent([*policy.encoder.parameters(), *critics.critic.parameters()], *rates),
            "actor": Descent((policy.actor.head if self.sac.shared_projection else policy.actor).parameters(), *rates),
            "temperature": Descent([critics.log_temperature], self.sac.temperature_rate, beta1=0.5),
        }
        self.optimizers = {name: descent.optimizer for name, descent in self.descents.items()}
        online, target = critics.critic, critics.target_critic
        self._followers = [
            (Follower(target.heads, online.heads), self.sac.target_rate),
            (Follower(target.projection, online.projection), self.sac.encoder_target_rate),
        ]
        if critics.target_encoder is not None:
            self._followers.append((Follower(critics.target_encoder, policy.encoder), self.sac.encoder_target_rate))

    @property
    def acts_randomly(self) -> bool:
        return self.agent_steps < self.settings.warmup_steps

    def _updates_owed(self, steps_ahead: int = 0) -> int:
        due = int((self.agent_steps + steps_ahead) * self.sac.updates_per_step)
        return 0 if self.acts_randomly else due - self.updates

    def steps_wanted(self) -> int:
        return 0 if self._updates_owed() > 0 else 1

    def learn(self, segment: Segment | None) -> None:
        if segment is not None:
            self.replay.add(segment)
            self.agent_steps += segment.rewards.size
        self._update_from_replay(min(self._updates_owed(), UPDATES_PER_CALL))

    def learn_ahead(self) -> None:
        if self.settings.resources.compile and self.agent_steps:
            self._update_from_replay(self._updates_owed(self.settings.num_envs))

    def _update_from_replay(self, times: int) -> None:
        for _ in range(times):
            rng = numpy_rng(self.settings.seed, "replay", self.updates)
            self.update(self.replay.sample(self.sac.batch_size, self.sac.n_step, self.sac.discount, rng))

    def _draw_masks(self, settings: Settings, images: Tensor, update: int) -> Masks:
        return draw_masks(settings, images, update, lambda: self.draw_pictures("target", len(images))[:, -3:])

    def update(self, batch: Batch) -> None:
        masks = self._draw_masks(self.settings, batch.observations[: masked_count(self.settings)], self.updates)
        step = self._compiled_step if self.settings.resources.compile else self._step
        self.note(**step(self.rng("update"), batch, masks, self._due()))
        self.count_update()

    def _due(self) -> Due:
        sac = self.sac
        in_burst = self.updates < self.settings.warmup_steps * sac.updates_per_step
        actor = self.updates % sac.actor_every == 0 or (in_burst and sac.actor_in_burst)
        actor_steps = self.updates // sac.actor_every
        return Due(
            actor,
            critic_muon_steps=sac.muon_every if self.updates % sac.muon_every == 0 else 0,
            actor_muon_steps=sac.muon_every if actor and actor_steps % sac.muon_every == 0 else 0,
        )

    @cached_property
    def _compiled_step(self) -> Callable[..., Notes]:
        moments = [tensor for each in self.descents.values() for tensor in (*each.steps, *each.means, *each.squares)]
        overlay = [] if self.pictures.overlay is None else [self.pictures.overlay]
        return compile_update(self._step, moments + overlay)

    def _step(self, generator: torch.Generator | None, batch: Batch, masks: Masks, due: Due) -> Notes:
        """All that runs on the device. It changes no Python state, so that it compiles."""
        views = make_views(self.settings, batch, masks, self.pictures.overlay, generator, self.policy.encoder)
        features, notes = self._update_critic(views, generator, due.critic_muon_steps)
        if due.actor:
            notes |= self._update_actor(features, views, generator, due.actor_muon_steps)
            self._update_targets()
        return {name: value.detach() for name, value in notes.items()}

    @torch.no_grad()
    def _targets(self, batch: Batch, generator: torch.Generator | None) -> Tensor:
        features = self.policy.encoder(batch.next_observations)
        actions, log_probs = self.policy.actor.sample(features, generator)
        if self.critics.target_encoder is not None:
            features = self.critics.target_encoder(batch.next_observations)
        next_q = self.critics.target_critic(features, actions)
        return soft_target(batch.rewards, batch.discounts, next_q, log_probs, self.critics.log_temperature.exp())

    def _update_critic(self, views: Views, generator: torch.Generator | None, muon_steps: int) -> tuple[Tensor, Notes]:
        """Returns the detached features, weak views first, for the actor to reuse."""
        actions, targets = views.batch.actions, self._targets(views.batch, generator)
        features = self.policy.encoder(views.batch.observations)
        if views.strong is not None:
            features = torch.cat([features, self.policy.encoder(views.strong)])
            actions, targets = (torch.cat([label, label[views.strong_labels]]) for label in (actions, targets))
        q = self.critics.critic(features, actions)
        loss = critic_loss(q, targets)
        self.descents["critic"].descend(loss, muon_steps)
        return features.detach(), {"critic_loss": loss, "q": q.detach().mean()}

    def _update_actor(
        self, features: Tensor, views: Views, generator: torch.Generator | None, muon_steps: int
    ) -> Notes:
        count, action_size = views.batch.actions.shape
        with torch.no_grad():
            scored_at = self.critics.critic.projection(features[:count])
        if self.settings.algorithm == "sada":  # acts on both views, and is scored at the clean one
            scored_at = torch.cat([scored_at, scored_at[views.strong_labels]])
        actions, log_probs = self.policy.actor.sample(features[: len(scored_at)], generator)
        alpha, entropy = self.critics.log_temperature.exp(), -log_probs[:count].detach().mean()
        loss = actor_loss(self.critics.critic.heads(scored_at, actions), log_probs, alpha.detach())
        self.descents["actor"].descend(loss, muon_steps)
        self.descents["temperature"].descend(temperature_loss(alpha, entropy, action_size))
        return {"actor_loss": loss, "temperature": alpha, "entropy": entropy}

    def _update_targets(self) -> None:
        for follower, rate in self._followers:
            follower.step(rate)
