"""Whether a setting changes anything in a trial."""

from shiftlab.settings.fields import Traits
from shiftlab.settings.schema import OVERLAYS, Settings
from shiftlab.settings.suite import suite_of

STRONG_VIEW_KEYS = ("sac.strong", "sac.conv_kernel", "sac.overlay_")


def is_ignored(key: str, traits: Traits) -> bool:
    """Keys of a section in use that this method never reads. Left at their defaults, they split no identity."""
    return key.startswith(traits.ignores) or (key.startswith(STRONG_VIEW_KEYS) and not traits.strong)


def applies(key: str, settings: Settings) -> bool:
    """Whether this trial's method and env know the key at all."""
    section, _, name = key.partition(".")
    if section == "options":
        return name in settings.options
    if key == "observation.camera":
        return key in suite_of(settings.env).own_settings
    return key == "srm" or not name or (getattr(settings, section) is not None and not is_ignored(key, settings.traits))


def has_effect(key: str, settings: Settings) -> bool:
    """Whether another value would train or score differently, given all the other settings."""
    if not applies(key, settings):
        return False
    sac, ppo, srm, alignment = settings.sac, settings.ppo, settings.srm, settings.alignment
    domains = " ".join([*settings.train_domain, *settings.scored_domains, settings.target.domain or ""])
    needed = {
        "warmup_steps": sac is not None,
        "observation.render": key in suite_of(settings.env).own_settings,
        "data.overlay": settings.uses_overlay,
        "data.colors": "color_" in domains,
        "data.davis": "distracting:" in domains or "distracting_static:" in domains,
        "target.size": settings.sees_target,
        "target.policy": settings.sees_target,
        "target.pictures": settings.sees_target,
    }
    if sac:
        needed["sac.padding"] = settings.traits.weak != "none"
        needed["sac.muon_every"] = sac.muon_rate > 0 or "sac.muon_rate" in settings.schedules
        needed["sac.conv_kernel"] = sac.strong in ("conv", "mixed", "all")
        needed["sac.overlay_crop"] = needed["sac.overlay_opacity"] = sac.strong in OVERLAYS
    if ppo:
        needed["ppo.stages"] = ppo.encoder == "impala"
        needed["ppo.convolutions"] = ppo.encoder == "plain"
        needed["ppo.stem_layers"] = ppo.encoder == "plain" and settings.sees_target
        needed["ppo.consistency_weight"] = srm is not None
    if srm:
        needed["srm.swap_measure"] = "swap" in srm.strategy and srm.swap_from == "batch"
        needed["srm.successor"] = sac is not None and not settings.traits.strong
    if alignment and key.startswith("alignment.critic_"):
        return alignment.estimator == "critic"
    return needed.get(key, True)
