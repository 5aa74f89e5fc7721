"""Fitting a saved policy to one new look, with no rewards and no retraining."""

import torch

from shiftlab.agents.translator import fit_translator
from shiftlab.evaluation.policy import load_policy
from shiftlab.evaluation.unlabelled import gather_observations
from shiftlab.media.files import refuse_featureless
from shiftlab.settings.schema import Settings
from shiftlab.store.records import Trial


def adapt_policy(parent: Trial, adapted: Trial, settings: Settings) -> None:
    """Save `parent`'s frozen policy, behind a translator, as `adapted`'s. `settings` name the target."""
    policy = load_policy(parent.budget_policy.uri, [settings.algorithm])
    source, target = (gather_observations(settings.as_scored(), side)[:, -3:] for side in ("train", "target"))
    refuse_featureless(target, str(settings.target.pictures or settings.target.domain))
    policy.pipeline.translator = fit_translator(torch.from_numpy(source), torch.from_numpy(target), settings.seed)
    adapted.budget_policy.write(policy.to_bytes())
