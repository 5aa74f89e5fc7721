"""Pictures with no rewards, actions or states: all that an agent may know of a target, and its overlay pictures."""

import hashlib
from pathlib import Path

import numpy as np

from shiftlab.agents.rollouts import Act, Collector
from shiftlab.envs.domains import describe_domain
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.evaluation.policy_files import read_policy
from shiftlab.media.files import describe_files, list_media, sample_pictures
from shiftlab.media.official import DATA_SETS
from shiftlab.media.pretrained import describe_weights
from shiftlab.plugin_code import describe_code
from shiftlab.seeding import derive_seed
from shiftlab.settings.plugin_names import learning_plugins
from shiftlab.settings.schema import Settings
from shiftlab.settings.suite import load_suite

OVERLAY_PICTURES = 10_000


def gather_observations(settings: Settings, domain: str, act: Act | None = None, draw: int = 0) -> np.ndarray:
    """`target.size` shuffled observations of `train` or `target`, under a random policy unless `act` is given."""
    if domain == "target" and settings.target.pictures:
        pictures = sample_pictures(
            list_media(Path(settings.target.pictures)), settings.render_size, settings.target.size
        )
        return np.tile(pictures, (1, settings.observation.frame_stack, 1, 1))  # pictures have no order to stack by
    lanes, seed = load_suite(settings.env).gathering_lanes, derive_seed(draw, f"observations of {domain}")
    with PixelEnvs(settings, domain, lanes, for_scoring=domain == "target") as envs:
        collector = Collector(envs, range(lanes), seed)
        segment = collector.collect(act or collector.act_randomly, 0, -(-settings.target.size // lanes))
    observations = segment.observations.reshape(-1, *settings.observation_shape)
    return observations[np.random.default_rng(seed).permutation(len(observations))[: settings.target.size]]


def buffer_sides(settings: Settings) -> list[str]:
    """The domains of which this trial keeps unordered pictures."""
    sides = ["target"] if settings.sees_target else []
    if settings.alignment and settings.alignment.source_batch == "random":
        sides.append("train")
    return sides


def overlay_files(settings: Settings) -> list[Path]:
    if not settings.uses_overlay or settings.data.overlay == "procedural":
        return []
    official = settings.data.overlay == "official"
    return DATA_SETS["places"].files() if official else list_media(Path(settings.data.overlay))


def overlay_pictures(settings: Settings, count: int = OVERLAY_PICTURES) -> np.ndarray:
    size = settings.observation.size
    if settings.sac and settings.sac.overlay_crop:  # fewer and larger, so that a small crop still has detail
        size, count = 2 * size, count // 2
    if files := overlay_files(settings):
        return sample_pictures(files, size, count)
    import torch

    from shiftlab.augment.strong import procedural_pictures

    generator = torch.Generator().manual_seed(0)
    batches = [procedural_pictures(min(count, 500), size, generator) for _ in range(0, count, 500)]
    return torch.cat(batches).numpy()


def describe_training_data(settings: Settings) -> dict[str, str]:
    """Part of a trial's identity, so that changed files and code are never taken for the old ones."""
    data = {"train": describe_domain(settings, "train")}
    data |= {key: describe_code(name) for key, name in learning_plugins(settings).items()}
    if settings.init_from:
        data["init_from"] = (
            f"a saved policy (sha256 {hashlib.sha256(read_policy(settings.init_from)).hexdigest()[:12]})"
        )
    if settings.uses_overlay:
        if settings.data.overlay == "official":
            data["overlay"] = f"Places365, {DATA_SETS['places'].describe()}"
        else:
            data["overlay"] = (
                describe_files(files) if (files := overlay_files(settings)) else "procedural, not Places365"
            )
    if settings.traits.pretrained:
        data["pretrained"] = describe_weights(settings.traits.pretrained)
    if settings.uses_target:
        data["target"] = describe_target(settings)
    return data


def describe_target(settings: Settings) -> str:
    pictures = settings.target.pictures
    return describe_files(list_media(Path(pictures))) if pictures else describe_domain(settings, "target")
