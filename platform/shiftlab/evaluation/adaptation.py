"""Fitting a saved policy to one new look, with no rewards and no retraining."""

import torch

from shiftlab.agents.translator import fit_translator
from shiftlab.evaluation.policy import load_policy
from shiftlab.evaluation.unlabelled import gather_observations
from shiftlab.settings.schema import Settings
from shiftlab.store.records import Trial


def adapt_policy(parent: Trial, adapted: Trial, settings: Settings) -> None:
    """Save `parent`'s frozen policy, behind a translator, as `adapted`'s. `settings` name the target."""
    policy = load_policy(parent.policy_file.uri)
    source, target = (torch.from_numpy(gather_observations(settings, side)[:, -3:]) for side in ("train", "target"))
    policy.pipeline.translator = fit_translator(source, target, settings.seed)
    adapted.policy_file.write(policy.to_bytes())
