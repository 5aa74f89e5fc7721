"""The losses and metrics that a method's hooks return, and the checks on them."""

from typing import NamedTuple

import torch
from torch import Tensor

from shiftlab.errors import InputError

Metrics = dict[str, Tensor]

_OF_SAC = ("critic_loss", "q", "actor_loss", "temperature", "entropy")
_OF_PPO = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction", "consistency_loss")
FAMILY_METRICS = {"sac": _OF_SAC, "ppo": _OF_PPO}


class Loss(NamedTuple):
    """A term that is added to the main loss as `weight · value`. The report shows `value`, under the term's name."""

    value: Tensor
    weight: float = 1.0


def add_terms(loss: Tensor, terms: dict[str, Loss], family: str) -> tuple[Tensor, Metrics]:
    """The main loss with the terms of `extra_losses` added, and their values."""
    if not isinstance(terms, dict) or not all(isinstance(term, Loss) for term in terms.values()):
        raise InputError('extra_losses must return Loss terms by name, as in {"my_loss": Loss(value, weight)}.')
    for name, term in terms.items():
        if not isinstance(term.value, Tensor):
            raise InputError(f"extra_losses: {name!r} must be a tensor, since a plain number has no gradient.")
    values = own_metrics({name: term.value for name, term in terms.items()}, "extra_losses", family)
    for name, term in terms.items():
        loss = loss + term.weight * values[name]
    return loss, values


def own_metrics(metrics: Metrics | None, hook: str, family: str) -> Metrics:
    checked = {}
    for name, value in (metrics or {}).items():
        tensor = torch.as_tensor(value)
        if name in FAMILY_METRICS[family]:
            raise InputError(f"{hook}: the name {name!r} is taken by a metric of the {family.upper()} family.")
        if tensor.numel() != 1:
            raise InputError(f"{hook}: {name!r} has shape {tuple(tensor.shape)}. Make it one number, with .mean().")
        checked[name] = tensor.reshape(())
    return checked
