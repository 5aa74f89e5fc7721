"""The SAC family's update, written plainly: stock layers, one sample at a time, complex FFTs, fp32.

It shares only its starting weights and its random draws with the agent that it checks.
"""

import copy
import math

import torch
import torch.nn.functional as F
from torch import nn

from shiftlab.agents.hardware import torch_rng
from shiftlab.augment.srm import draw_mask
from shiftlab.seeding import numpy_rng


def linear(weight, bias):
    layer = nn.Linear(*weight.T.shape, device=weight.device)
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


class Encoder(nn.Module):
    def __init__(self, fast, sac):
        super().__init__()
        self.sac, self.layers = sac, nn.ModuleList()
        for theirs in (layer for layer in fast.modules() if isinstance(layer, nn.Conv2d)):
            self.layers.append(nn.Conv2d(theirs.in_channels, theirs.out_channels, theirs.kernel_size, theirs.stride))
            self.layers[-1].to(theirs.weight.device).load_state_dict(theirs.state_dict())

    def forward(self, x):
        if self.sac.pixels != "raw":
            x = 4 * (x - 0.5) if self.sac.pixels == "centered" else 12 * (x - x.mean(3, keepdim=True))
        if self.sac.motion_gain:
            x = torch.cat([self.sac.motion_gain * (x[:, 3:] - x[:, :-3]), x[:, -3:]], dim=1)
        for index, layer in enumerate(self.layers):
            x = layer(F.relu(x) if index else x)
        if self.sac.pooling:
            side = x.shape[-1]
            waves = [[math.cos(math.pi * k * (i + 0.5) / side) for i in range(side)] for k in range(side)]
            waves = x.new_tensor(waves[: self.sac.pooling])
            x = waves @ F.relu(x) @ waves.T / side
        return x.permute(0, 2, 3, 1).flatten(1)


def projection(fast):
    return nn.Sequential(copy.deepcopy(fast.linear), copy.deepcopy(fast.norm), *[nn.Tanh()] * fast.squashed)


def q_head(fast, index):
    layers = []
    for weight, bias in zip(fast.weights, fast.biases, strict=True):
        norm = nn.LayerNorm(weight.shape[-1], elementwise_affine=False) if fast.layer_norm else nn.Identity()
        layers += [linear(weight[index].T, bias[index, 0]), norm, nn.ReLU()]
    return nn.Sequential(*layers[:-2])


class Critic(nn.Module):
    def __init__(self, fast, sac):
        super().__init__()
        self.action_gain = sac.action_gain
        self.projection, self.q1, self.q2 = projection(fast.projection), q_head(fast.heads, 0), q_head(fast.heads, 1)

    def forward(self, features, actions):
        joined = torch.cat([self.projection(features), self.action_gain * actions], dim=1)
        return self.q1(joined)[:, 0], self.q2(joined)[:, 0]


def crop(images, size, generator):
    room, draws = images.shape[-1] - size + 1, {"generator": generator, "device": images.device}
    tops, lefts = (torch.randint(room, (len(images),), **draws).tolist() for _ in range(2))
    return torch.stack([o[:, y : y + size, x : x + size] for o, y, x in zip(images, tops, lefts, strict=True)])


def conv(images, generator, side=3):
    kernels = 3 / side * torch.randn(len(images), 3, 3, side, side, generator=generator, device=images.device)
    padded = F.pad(images, [side // 2] * 4, mode="replicate")
    frames = [F.conv2d(o.view(-1, 3, *o.shape[1:]), kernel) for o, kernel in zip(padded, kernels, strict=True)]
    return torch.stack(frames).sigmoid().view(images.shape)


def overlay(images, pictures, generator):
    chosen = pictures[torch.randint(len(pictures), (len(images),), generator=generator)] / 255
    return 0.5 * images + 0.5 * chosen.repeat(1, images.shape[1] // 3, 1, 1)


def srm(images, mask):
    if mask is None:
        return images
    fill = torch.zeros_like(images) if mask.partner is None else images[mask.partner]
    if mask.picture is not None:
        fill = mask.picture.repeat(1, images.shape[1] // 3, 1, 1)
    keep = torch.from_numpy(~mask.ring).to(images)
    return torch.fft.ifft2(keep * torch.fft.fft2(images) + (1 - keep) * torch.fft.fft2(fill)).real


class Oracle:
    def __init__(self, agent):
        self.settings, self.sac, self.pictures, self.updates = agent.settings, agent.sac, agent.pictures.overlay, 0
        self.encoder, self.critic = Encoder(agent.policy.encoder, self.sac), Critic(agent.critics.critic, self.sac)
        self.actor = nn.Sequential(projection(agent.policy.actor.projection), copy.deepcopy(agent.policy.actor.head))
        actor_parameters = list(self.actor[int(self.sac.shared_projection) :].parameters())
        if self.sac.shared_projection:
            self.actor[0] = self.critic.projection
        self.momenta, self.steps = {}, {}
        self.target_encoder = copy.deepcopy(self.encoder) if self.sac.target_encoder else self.encoder
        self.target_critic = copy.deepcopy(self.critic)
        self.log_alpha = torch.tensor(self.sac.temperature, device=agent.device).log().requires_grad_()
        rate = self.sac.learning_rate
        self.critic_optimizer = torch.optim.Adam([*self.encoder.parameters(), *self.critic.parameters()], rate)
        self.actor_optimizer = torch.optim.Adam(actor_parameters, rate)
        self.alpha_optimizer = torch.optim.Adam([self.log_alpha], self.sac.temperature_rate, betas=(0.5, 0.999))

    def act(self, features, generator):
        mean, spread = self.actor(features).chunk(2, dim=1)
        std = (-10 + 6 * (spread.tanh() + 1)).exp()
        noise = torch.randn(mean.shape, generator=generator, device=mean.device)
        raw = mean + std * noise
        log_density = torch.distributions.Normal(0, 1).log_prob(noise) - std.log()
        return raw.tanh(), (log_density + 2 * raw.double().cosh().log().float()).sum(1)  # 1 − tanh² = 1 / cosh²

    def weak(self, observations, generator):
        images, name = observations.float() / 255, self.settings.algorithm
        if name not in ("sac", "rad"):
            images = F.pad(images, [self.sac.padding] * 4, mode="replicate")
        return images if name == "sac" else crop(images, self.settings.observation.size, generator)

    def step(self, optimizer, loss):
        """Returns the gradients."""
        optimizer.zero_grad()
        loss.backward()
        parameters = optimizer.param_groups[0]["params"]
        gradients = [parameter.grad.clone() for parameter in parameters]
        for parameter in parameters:
            if self.sac.muon_rate and parameter.ndim > 1 and min(parameter.flatten(1).shape) >= 16:
                self.muon_step(parameter)
        optimizer.step()
        return gradients

    @torch.no_grad()
    def muon_step(self, parameter):
        """Newton–Schulz steps are a polynomial in the singular values."""
        momentum = self.momenta[parameter] = 0.9 * self.momenta.get(parameter, 0) + parameter.grad.flatten(1)
        left, values, right = torch.linalg.svd(momentum / momentum.norm(), full_matrices=False)
        for _ in range(4):
            values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
        step = self.sac.muon_rate * 0.2 * max(momentum.shape) ** 0.5 * (left * values) @ right
        self.steps[parameter] = self.steps.get(parameter, -1) + 1
        if self.steps[parameter] % self.sac.muon_every == 0:
            parameter -= self.sac.muon_every * step.view(parameter.shape)
        parameter.grad = None  # so that Adam leaves it alone

    def update(self, batch):
        """Returns the losses, and the gradients of each optimiser's parameters."""
        settings, generator = self.settings, torch_rng(batch.actions.device, self.settings.seed, "update", self.updates)
        now, later = self.weak(batch.observations, generator), self.weak(batch.next_observations, generator)
        actions, rewards, discounts = batch.actions, batch.rewards, batch.discounts
        coin = numpy_rng(settings.seed, "srm", self.updates)
        count = round(self.sac.strong_share * len(now))
        mask = draw_mask(settings.srm, now[:count], coin) if settings.srm else None
        labels = torch.arange(count) if mask is None or mask.label_source is None else mask.label_source
        strong = None
        if settings.algorithm in ("svea", "sada"):
            strong = (
                conv(now[:count], generator, self.sac.conv_kernel)
                if self.sac.strong == "conv"
                else overlay(now[:count], self.pictures, generator)
            )
            strong = srm(strong, mask)
        elif settings.srm:
            later = srm(later, draw_mask(settings.srm, now, coin) if settings.srm.successor == "independent" else mask)
            now, actions, rewards, discounts = srm(now, mask), actions[labels], rewards[labels], discounts[labels]

        alpha = self.log_alpha.exp().detach()
        with torch.no_grad():
            next_actions, log_probs = self.act(self.encoder(later), generator)
            next_q = torch.min(*self.target_critic(self.target_encoder(later), next_actions))
            y = rewards + discounts * (next_q - alpha * log_probs)

        def error(features, actions, y):
            return sum(F.mse_loss(q, y) for q in self.critic(features, actions))

        features = self.encoder(now)
        losses = {"critic_loss": error(features, actions, y)}
        if strong is not None:
            strong_features = self.encoder(strong)
            strong_error, weight = error(strong_features, actions[labels], y[labels]), count / (count + len(now))
            losses["critic_loss"] = (1 - weight) * losses["critic_loss"] + weight * strong_error
        gradients = {"critic": self.step(self.critic_optimizer, losses["critic_loss"])}

        if self.updates % self.sac.actor_every == 0 or (
            self.sac.actor_in_burst and self.updates < settings.warmup_steps
        ):
            acts_at = scored_at = features.detach()
            if settings.algorithm == "sada":
                acts_at = torch.cat([acts_at, strong_features.detach()])
                scored_at = torch.cat([scored_at, scored_at[labels]])
            chosen, log_probs = self.act(acts_at, generator)
            losses["actor_loss"] = (alpha * log_probs - torch.min(*self.critic(scored_at, chosen))).mean()
            gradients["actor"] = self.step(self.actor_optimizer, losses["actor_loss"])
            surplus = -log_probs.detach() - self.sac.target_entropy * actions.shape[1]
            gradients["temperature"] = self.step(self.alpha_optimizer, (self.log_alpha.exp() * surplus).mean())
            self.follow(self.target_critic.q1, self.critic.q1, self.sac.target_rate)
            self.follow(self.target_critic.q2, self.critic.q2, self.sac.target_rate)
            self.follow(self.target_critic.projection, self.critic.projection, self.sac.encoder_target_rate)
            self.follow(self.target_encoder, self.encoder, self.sac.encoder_target_rate)
        self.updates += 1
        return {name: loss.item() for name, loss in losses.items()}, gradients

    @torch.no_grad()
    def follow(self, target, online, rate):
        for old, new in zip(target.parameters(), online.parameters(), strict=True):
            old.copy_(rate * new + (1 - rate) * old)


def in_the_agents_layout(gradients):
    """The oracle's last twelve are two Q heads of three layers, which the agent keeps stacked."""
    heads = [torch.stack(pair) for pair in zip(gradients[-12:-6], gradients[-6:], strict=True)]
    return [*gradients[:-12], *(weight.mT for weight in heads[::2]), *(bias[:, None] for bias in heads[1::2])]


class OnAKink(AssertionError):
    """The gradients differ, but an input of a ReLU was so near zero that rounding may have chosen its side."""


def assert_matches_the_oracle(agent, batches):
    """Later batches also check the optimisers and the target networks."""
    oracle, distances = Oracle(agent), []
    for layer in oracle.encoder.layers:
        layer.register_forward_hook(lambda _, __, maps: distances.append(maps.detach()[maps != 0].abs().min()))
    for batch in batches:
        distances.clear()
        before = {name: [mean.clone() for mean in optimizer.means] for name, optimizer in agent.optimizers.items()}
        agent.update(batch)
        losses, gradients = oracle.update(batch)
        noted = {name: value for name, value in agent.diagnostics().items() if name.endswith("loss")}
        assert noted.keys() == losses.keys()
        assert all(math.isclose(noted[name], losses[name], rel_tol=1e-3, abs_tol=1e-4) for name in losses)
        gradients["critic"] = in_the_agents_layout(gradients["critic"])
        for name, expected in gradients.items():
            optimizer = agent.optimizers[name]
            for old, new, gradient in zip(before[name], optimizer.means, expected, strict=True):
                ours = (new - optimizer.beta1 * old) / (1 - optimizer.beta1)  # what moved Adam's running mean
                if not (ours - gradient).norm() <= 2e-3 * gradient.norm() + 1e-6:
                    raise (OnAKink if min(distances) < 1e-6 else AssertionError)(f"The {name}'s gradients differ.")
