"""Which plug-ins a trial names."""

from shiftlab.plugins import is_plugin
from shiftlab.settings.catalog import domain_parts
from shiftlab.settings.schema import Settings


def learning_plugins(settings: Settings) -> dict[str, str]:
    """Its method, env and augmentation, by key, where they are the user's own."""
    named = {"algorithm": settings.algorithm, "env": settings.env}
    if settings.sac:
        named["sac.strong"] = settings.sac.strong
    named |= {f"options.{name}": settings.options[name] for name in settings.traits.plugin_options}
    return {key: name for key, name in named.items() if is_plugin(name)}


def training_plugins(settings: Settings) -> dict[str, str]:
    """Those, and the domains that it sees in training."""
    seen = [*settings.train_domain, *([settings.target.domain or ""] if settings.uses_target else [])]
    return learning_plugins(settings) | {name: name for name in _in_domains(seen)}


def plugins_of(settings: Settings) -> list[str]:
    tested = _in_domains([*settings.scored_domains, settings.target.domain or ""])
    return list(dict.fromkeys([*training_plugins(settings).values(), *tested]))


def _in_domains(domains: list[str]) -> list[str]:
    return [part for domain in domains for part in domain_parts(domain) if is_plugin(part)]
