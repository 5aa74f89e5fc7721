"""The PPO family's policy and value network."""

import math

import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal

from shiftlab.agents.actions import Actions
from shiftlab.agents.encoders import Encoder, with_vectors
from shiftlab.settings.schema import Ppo


class PpoPolicy(nn.Module):
    def __init__(self, encoder: Encoder, actions: Actions, ppo: Ppo, vector_size: int = 0) -> None:
        super().__init__()
        self.encoder = encoder
        inputs = encoder.width + vector_size
        self.embedding = nn.Sequential(nn.LeakyReLU(), nn.Linear(inputs, ppo.embedding), nn.LeakyReLU())
        self.action_head, self.value_head = nn.Linear(ppo.embedding, actions.size), nn.Linear(ppo.embedding, 1)
        self.log_std = None if actions.choices else nn.Parameter(torch.full((actions.size,), math.log(0.6)))
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.xavier_uniform_(layer.weight)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)
        nn.init.orthogonal_(self.action_head.weight, 0.01)
        nn.init.orthogonal_(self.value_head.weight)

    def embed(self, images: Tensor, vectors: Tensor | None) -> Tensor:
        with self.encoder.autocast(images):
            first_activation, linear, activation = self.embedding
            return activation(linear(with_vectors(first_activation(self.encoder(images)), vectors))).float()

    def features(self, observations: Tensor, vectors: Tensor | None = None) -> Tensor:
        return self.embed(self.encoder.floats(observations), vectors)

    def _distribution(self, head: Tensor) -> Distribution:
        if self.log_std is None:
            return Categorical(logits=head, validate_args=False)
        return Independent(Normal(head, self.log_std.exp(), validate_args=False), 1, validate_args=False)

    def policy_and_value(self, images: Tensor, vectors: Tensor | None = None) -> tuple[Distribution, Tensor]:
        """The action distribution and the value."""
        return self.heads(self.embed(images, vectors))

    def heads(self, embedded: Tensor) -> tuple[Distribution, Tensor]:
        return self._distribution(self.action_head(embedded)), self.value_head(embedded).squeeze(-1)

    def respond(self, images: Tensor, vectors: Tensor | None = None) -> Tensor:
        """The mean action, or each choice's probability, which `inspect` disturbs and differentiates."""
        head = self.action_head(self.embed(images, vectors))
        return head.softmax(-1) if self.log_std is None else head

    def forward(
        self, observations: Tensor, generator: torch.Generator | None = None, vectors: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Sampled actions or, with no generator, the most likely ones."""
        embedded = self.features(observations, vectors)
        head = self.action_head(embedded)
        if generator is None:
            return {"actions": head.argmax(-1) if self.log_std is None else head}
        if self.log_std is None:
            actions = torch.multinomial(head.softmax(-1), 1, generator=generator).squeeze(-1)
        else:
            actions = head + self.log_std.exp() * torch.randn(head.shape, generator=generator, device=head.device)
        log_probs = self._distribution(head).log_prob(actions)
        return {"actions": actions, "log_probs": log_probs, "values": self.value_head(embedded).squeeze(-1)}
