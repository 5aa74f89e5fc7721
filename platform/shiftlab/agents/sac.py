"""The one update step of the SAC family. A method changes it through the hooks in sac_method.py."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.averaging import Follower
from shiftlab.agents.base import UPDATES_PER_CALL, Agent, Pictures
from shiftlab.agents.compiling import compile_update
from shiftlab.agents.encoders import with_vectors
from shiftlab.agents.hardware import replay_room
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.replay import Batch, Replay
from shiftlab.agents.rollouts import Segment
from shiftlab.agents.sac_method import CriticStep, Masks, SacMethod, Views
from shiftlab.agents.sac_networks import SacCritics, SacPolicy
from shiftlab.agents.terms import Metrics, add_terms, own_metrics
from shiftlab.seeding import numpy_rng
from shiftlab.settings.footprint import replay_capacity
from shiftlab.settings.schema import Sac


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


def temperature_loss(alpha: Tensor, entropy: Tensor, wanted: float) -> Tensor:
    """α · (H − H*)."""
    return alpha * (entropy - wanted)


class SacAgent(Agent):
    method: SacMethod
    policy: SacPolicy
    replay: Replay

    def __init__(
        self, method: SacMethod, policy: SacPolicy, critics: SacCritics, actions: Actions, pictures: Pictures
    ) -> None:
        super().__init__(method, policy, critics, actions, pictures)
        settings, sac = method.settings, method.sac
        self.policy, self.critics, method.networks = policy, critics, critics.extra
        room = replay_room(self.device, settings.resources.gpus)
        sizes = replay_capacity(settings), settings.observation_shape, actions.size, settings.num_envs
        self.replay = Replay(*sizes, self.device, room, settings.traits.vector_size)
        of_critic = [*policy.encoder.parameters(), *critics.critic.parameters(), *method.extra_parameters()]
        of_actor = (policy.actor.head if sac.shared_projection else policy.actor).parameters()
        self._adopt_optimizers(
            {
                "critic": Optimizer(of_critic, sac.learning_rate, sac.muon_rate),
                "actor": Optimizer(of_actor, sac.learning_rate, sac.muon_rate),
                "temperature": Optimizer([critics.log_temperature], sac.temperature_rate, beta1=0.5),
            }
        )
        online, target = critics.critic, critics.target_critic
        self._followers = [
            (Follower(target.heads, online.heads), sac.target_rate),
            (Follower(target.projection, online.projection), sac.encoder_target_rate),
        ]
        if critics.target_encoder is not None:
            self._followers.append((Follower(critics.target_encoder, policy.encoder), sac.encoder_target_rate))

    @property
    def sac(self) -> Sac:
        """With each scheduled setting at its present value."""
        return self.method.sac

    def start_from(self, saved: nn.Module) -> None:
        super().start_from(saved)
        for follower, _ in self._followers:
            follower.step(1.0)

    def _set_rates(self) -> None:
        sac = self.sac
        self.optimizers["critic"].set_rates(sac.learning_rate, sac.muon_rate)
        self.optimizers["actor"].set_rates(sac.learning_rate, sac.muon_rate)
        self.optimizers["temperature"].set_rates(sac.temperature_rate)

    def _updates_owed(self, steps_ahead: int = 0) -> int:
        due = int((self.agent_steps + steps_ahead) * self.sac.updates_per_step)
        return 0 if self.warming_up else due - self.updates

    def _steps_wanted(self) -> int:
        return 0 if self._updates_owed() > 0 else 1

    def _take_in(self, segment: Segment) -> None:
        self.replay.add(segment)

    def _update_some(self) -> None:
        self._update_from_replay(min(self._updates_owed(), UPDATES_PER_CALL))

    def learn_ahead(self) -> None:
        if self.settings.resources.compile and self.agent_steps:
            self._update_from_replay(self._updates_owed(self.settings.num_envs))

    def _update_from_replay(self, times: int) -> None:
        for _ in range(times):
            rng = numpy_rng(self.settings.seed, "replay", self.updates)
            self.update(self.replay.sample(self.sac.batch_size, self.sac.n_step, self.sac.discount, rng))

    def update(self, batch: Batch) -> None:
        step = self._compiled_step if self.settings.resources.compile else self._step
        generator = self.rng("update")
        views, metrics = step(generator, batch, self.method.draw_masks(batch), self._due())
        self.note(**metrics, **own_metrics(self.method.after_update(batch, views, generator), "after_update", "sac"))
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
    def _compiled_step(self) -> Callable[..., tuple[Views, Metrics]]:
        optimizers = [self.optimizers[name] for name in ("critic", "actor", "temperature")]
        moments = [tensor for each in optimizers for tensor in (*each.steps, *each.means, *each.squares)]
        overlay = [] if self.pictures.overlay is None else [self.pictures.overlay]
        return compile_update(self._step, moments + overlay)

    def _step(self, generator: torch.Generator | None, batch: Batch, masks: Masks, due: Due) -> tuple[Views, Metrics]:
        """All that runs on the device. It changes no Python state, so that it compiles."""
        views = self.method.make_views(batch, masks, generator)
        step, metrics = self._update_critic(views, generator, due.critic_muon_steps)
        if due.actor:
            metrics |= self._update_actor(step, due.actor_muon_steps)
            for follower, rate in self._followers:
                follower.step(rate)
        return views, {name: value.detach() for name, value in metrics.items()}

    @torch.no_grad()
    def _targets(self, batch: Batch, generator: torch.Generator | None) -> Tensor:
        features = with_vectors(self.policy.encoder(batch.next_observations), batch.next_vectors)
        actions, log_probs = self.policy.actor.sample(features, generator)
        if self.critics.target_encoder is not None:
            features = with_vectors(self.critics.target_encoder(batch.next_observations), batch.next_vectors)
        next_q = self.critics.target_critic(features, actions)
        return soft_target(batch.rewards, batch.discounts, next_q, log_probs, self.critics.log_temperature.exp())

    def _update_critic(
        self, views: Views, generator: torch.Generator | None, muon_steps: int
    ) -> tuple[CriticStep, Metrics]:
        actions, targets = views.batch.actions, self._targets(views.batch, generator)
        features = all_features = with_vectors(self.policy.encoder(views.batch.observations), views.batch.vectors)
        strong_features = None
        if views.strong is not None:
            labels = views.batch.labelled_by(views.strong_labels)
            strong_features = with_vectors(self.policy.encoder(views.strong), labels.vectors)
            all_features = torch.cat([features, strong_features])
            actions, targets = torch.cat([actions, labels.actions]), torch.cat([targets, targets[views.strong_labels]])
        q = self.critics.critic(all_features, actions)
        step = CriticStep(views, features, strong_features, q, targets, generator)

        loss = critic_loss(q, targets)
        metrics = {"critic_loss": loss, "q": q.detach().mean()}
        loss, terms = add_terms(loss, self.method.extra_losses(step), "sac")
        self.optimizers["critic"].minimize(loss, muon_steps)
        return step, metrics | terms

    def _update_actor(self, step: CriticStep, muon_steps: int) -> Metrics:
        """It reuses the critic's features, and sends no gradient into the encoder."""
        with torch.no_grad():
            features, scored_samples = self.method.actor_inputs(step)
            scored_at = self.critics.critic.projection(step.features)[scored_samples]
        actions, log_probs = self.policy.actor.sample(features.detach(), step.generator)
        alpha, entropy = self.critics.log_temperature.exp(), -log_probs.detach().mean()
        loss = actor_loss(self.critics.critic.heads(scored_at, actions), log_probs, alpha.detach())
        self.optimizers["actor"].minimize(loss, muon_steps)
        if not self.policy.actor.has_entropy:
            return {"actor_loss": loss}
        wanted = self.sac.target_entropy * actions.shape[1]
        self.optimizers["temperature"].minimize(temperature_loss(alpha, entropy, wanted))
        return {"actor_loss": loss, "temperature": alpha, "entropy": entropy}
