"""TorchRL's SAC, as lean as it allows: no collector, and one encoder outside the loss for actor and critics alike."""

import copy
from typing import Any

import torch
from tensordict import TensorDict
from tensordict.nn import InteractionType, NormalParamExtractor, TensorDictModule
from torch import Tensor, nn
from torchrl.data import LazyTensorStorage, TensorDictReplayBuffer
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal, ValueOperator
from torchrl.objectives import SACLoss, SoftUpdate

from benchmarks.peers.common import VectorEnv, begin, convolutions, projection
from benchmarks.timing import pace


def sac(given: dict[str, Any]) -> float:
    settings = begin(given)
    envs, sac = VectorEnv(settings), settings.sac
    actions = envs.single_action_space.shape[0]
    encoder, width = convolutions(settings)
    encoder.append(projection(settings, width))
    target_encoder = copy.deepcopy(encoder).requires_grad_(False)

    def head(inputs: int, outputs: int) -> nn.Module:
        return MLP(inputs, outputs, num_cells=[sac.hidden] * 2, activation_class=nn.ReLU)

    spread = nn.Sequential(head(sac.projection, 2 * actions), NormalParamExtractor())
    actor = ProbabilisticActor(
        TensorDictModule(spread, ["features"], ["loc", "scale"]),
        ["loc", "scale"],
        distribution_class=TanhNormal,
        default_interaction_type=InteractionType.RANDOM,
    )
    critic = ValueOperator(head(sac.projection + actions, 1), ["features", "action"])
    loss = SACLoss(actor, critic, target_entropy=-float(actions))
    loss.make_value_estimator(gamma=sac.discount)
    follower = SoftUpdate(loss, tau=sac.target_rate)
    optimizer = torch.optim.Adam([*encoder.parameters(), *loss.parameters()], 3e-4)
    replay = TensorDictReplayBuffer(storage=LazyTensorStorage(10_000), batch_size=sac.batch_size)
    pixels = torch.from_numpy(envs.reset()[0])

    def step() -> int:
        nonlocal pixels
        with torch.no_grad():
            action: Tensor = actor(TensorDict(features=encoder(pixels / 255), batch_size=1))["action"]
        later, reward, ended, *_ = (torch.from_numpy(part) for part in envs.step(action.numpy())[:3])
        outcome = {"pixels": later, "reward": reward.float()[None], "done": ended[None], "terminated": ended[None]}
        replay.extend(TensorDict({"pixels": pixels, "action": action, "next": outcome}, batch_size=1))
        pixels, batch = later, replay.sample()
        batch["features"] = encoder(batch["pixels"] / 255)
        batch["next", "features"] = target_encoder(batch["next", "pixels"] / 255)
        losses = loss(batch)
        optimizer.zero_grad()
        (losses["loss_qvalue"] + losses["loss_actor"] + losses["loss_alpha"]).backward()
        optimizer.step()
        follower.step()
        with torch.no_grad():
            torch._foreach_lerp_(list(target_encoder.parameters()), list(encoder.parameters()), sac.target_rate)
        return 1

    return pace(step)
