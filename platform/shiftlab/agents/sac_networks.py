"""The SAC family's actor and twin critic, over one shared encoder."""

import copy
import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.agents.encoders import Encoder, init_orthogonal, with_vectors
from shiftlab.augment import center_crop
from shiftlab.settings.schema import Sac

LOG_STD_MIN, LOG_STD_MAX = -10.0, 2.0


class Projection(nn.Module):
    """Linear, LayerNorm and, unless it is shared, tanh. The product runs in the features' type, the rest in fp32."""

    def __init__(self, inputs: int, sac: Sac) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, sac.projection), nn.LayerNorm(sac.projection)
        self.squashed = not sac.shared_projection

    def forward(self, features: Tensor) -> Tensor:
        projected = F.linear(features, self.linear.weight.to(features.dtype)) + self.linear.bias
        return self.norm(projected).tanh() if self.squashed else self.norm(projected)


def two_hidden_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, outputs),
    )


class Actor(nn.Module):
    has_entropy = True  # without it, `sample` gives zeros for log π, and there is no temperature to learn

    def __init__(self, features: int, action_size: int, sac: Sac) -> None:
        super().__init__()
        self.projection = Projection(features, sac)
        self.head = two_hidden_layers(sac.projection, sac.hidden, 2 * action_size)
        init_orthogonal(self)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and log standard deviation before the tanh."""
        mean, spread = self.head(self.projection(features)).chunk(2, dim=-1)
        return mean, LOG_STD_MIN + (LOG_STD_MAX - LOG_STD_MIN) / 2 * (spread.tanh() + 1)

    def mean_action(self, projected: Tensor) -> Tensor:
        return self.head(projected).chunk(2, dim=-1)[0].tanh()

    def sample(self, features: Tensor, generator: torch.Generator | None) -> tuple[Tensor, Tensor]:
        """a = tanh(u) with u ~ N(μ, σ), and log π(a) = log N(u) − Σ log(1 − a²)."""
        mean, log_std = self(features)
        noise = torch.randn(mean.shape, generator=generator, device=mean.device)
        raw = torch.addcmul(mean, noise, log_std.exp())
        log_slope = 2 * (math.log(2) - raw - F.softplus(-2 * raw))
        return raw.tanh(), -(0.5 * (noise.square() + math.log(2 * math.pi)) + log_std + log_slope).sum(-1)

    def explore(self, features: Tensor, generator: torch.Generator) -> Tensor:
        return self.sample(features, generator)[0]


class TwinHeads(nn.Module):
    """Two Q heads whose weights are stacked, so that each layer of both is one batched product."""

    def __init__(self, action_size: int, sac: Sac) -> None:
        super().__init__()
        shapes = [(sac.projection + action_size, sac.hidden), (sac.hidden, sac.hidden), (sac.hidden, 1)]
        self.weights = nn.ParameterList(
            torch.stack([nn.init.orthogonal_(torch.empty(shape)) for _ in range(2)]) for shape in shapes
        )
        self.biases = nn.ParameterList(torch.zeros(2, 1, outputs) for _, outputs in shapes)
        self.layer_norm, self.action_gain = sac.layer_norm, sac.action_gain

    def forward(self, projected: Tensor, actions: Tensor) -> Tensor:
        """(2, N) values."""
        hidden = torch.cat([projected, self.action_gain * actions], dim=-1).expand(2, -1, -1)
        *inner, (last_weight, last_bias) = zip(self.weights, self.biases, strict=True)
        for weight, bias in inner:
            hidden = torch.baddbmm(bias, hidden, weight)
            hidden = (F.layer_norm(hidden, hidden.shape[-1:]) if self.layer_norm else hidden).relu()
        return torch.baddbmm(last_bias, hidden, last_weight).squeeze(-1)


class Critic(nn.Module):
    def __init__(self, projection: Projection, action_size: int, sac: Sac) -> None:
        super().__init__()
        self.projection, self.heads = projection, TwinHeads(action_size, sac)

    def forward(self, features: Tensor, actions: Tensor) -> Tensor:
        return self.heads(self.projection(features), actions)


class SacPolicy(nn.Module):
    """All that acting needs."""

    def __init__(self, encoder: Encoder, actor: Actor, size: int) -> None:
        super().__init__()
        self.encoder, self.actor, self.size = encoder, actor, size

    def _encode(self, observations: Tensor, vectors: Tensor | None) -> Tensor:
        return with_vectors(self.encoder(self.encoder.floats(center_crop(observations, self.size))), vectors)

    def features(self, observations: Tensor, vectors: Tensor | None = None) -> Tensor:
        return self.actor.projection(self._encode(observations, vectors))

    def respond(self, images: Tensor, vectors: Tensor | None = None) -> Tensor:
        """The mean action for float images, which `inspect` disturbs and differentiates."""
        return self.actor.mean_action(self.actor.projection(with_vectors(self.encoder(images), vectors)))

    def forward(
        self, observations: Tensor, generator: torch.Generator | None = None, vectors: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Sampled actions or, with no generator, the mean action."""
        if generator:
            return {"actions": self.actor.explore(self._encode(observations, vectors), generator)}
        return {"actions": self.actor.mean_action(self.features(observations, vectors))}


class SacCritics(nn.Module):
    """All that only the learner needs."""

    def __init__(self, policy: SacPolicy, action_size: int, sac: Sac) -> None:
        super().__init__()
        projection = policy.actor.projection
        if not sac.shared_projection:
            projection = Projection(projection.linear.in_features, sac)
            init_orthogonal(projection)
        self.critic = Critic(projection, action_size, sac)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.target_encoder = copy.deepcopy(policy.encoder).requires_grad_(False) if sac.target_encoder else None
        if self.target_encoder is not None:
            self.target_encoder.front = policy.encoder.front
        self.log_temperature = nn.Parameter(torch.tensor(math.log(sac.temperature)))
        self.extra = nn.Module()  # the method's own networks
