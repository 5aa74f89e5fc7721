"""Settings that are each valid, but contradictory or impossible together."""

from typing import Any

from shiftlab.errors import InputError
from shiftlab.frequencies import bin_distances, ring_bins
from shiftlab.settings.catalog import aspect, domain_parts, expand_looks, joined
from shiftlab.settings.schema import TARGET_REWARDS, Convolutions, Settings, Srm, bounds

MAX_PROCGEN_LOOKS = 32  # each is a process


class RadiiOrderError(InputError):
    """r1 ≥ r2. In a grid such a cell is dropped, not refused."""


def named_domains(settings: Settings, name: str) -> list[str]:
    """The domains that a name stands for in this trial, with ranges of looks written out."""
    if name == "target" and settings.target.domain is None:
        raise InputError("The domain `target` is not defined for this env. Name it with `target.domain`.")
    names = {"train": settings.train_domain, "target": (str(settings.target.domain),)}.get(name, (name,))
    return [look for name in names for look in expand_looks(name)]


def bases_of(settings: Settings, domain: str) -> list[str]:
    """What a test domain's shifts apply to: each training domain, unless it names a look of its own."""
    return ["plain"] if "look" in map(aspect, domain_parts(domain)) else named_domains(settings, "train")


def inherited_parts(base: str, domain: str) -> list[str]:
    """The parts of `base` that `domain` leaves as they are."""
    changed = set(map(aspect, domain_parts(domain)))
    return [part for part in domain_parts(base) if aspect(part) not in changed]


def concrete_domains(settings: Settings, name: str) -> list[str]:
    """The pictures that a name stands for, each spelled out in full. Each episode shows one of them."""

    def spelled_out(parts: list[str]) -> str:
        return joined(part for part in parts if part != "plain") or "plain"

    return [
        spelled_out(inherited_parts(base, domain) + domain_parts(domain))
        for domain in named_domains(settings, name)
        for base in (["plain"] if name == "train" else bases_of(settings, domain))
    ]


def check_consistency(settings: Settings, given: dict[str, Any]) -> None:
    if settings.srm:
        _check_srm(settings.srm, settings.observation.size, given)
    _check_network(settings)
    _check_domains(settings)
    if settings.resources.runners > settings.num_envs:
        raise InputError(f"resources.runners: {settings.resources.runners} is above num_envs, {settings.num_envs}.")
    if settings.ppo and 2 * settings.ppo.minibatches > settings.num_envs * settings.ppo.rollout_steps:
        raise InputError(f"ppo.minibatches: {settings.ppo.minibatches} leaves fewer than 2 steps in each.")
    if settings.sac and (settings.sac.replay_size or float("inf")) < 2 * settings.num_envs:
        raise InputError(f"sac.replay_size: {settings.sac.replay_size} is below twice num_envs.")
    if settings.sac and settings.sac.conv_kernel == 2:
        raise InputError("sac.conv_kernel: 2 has no centre. It must be 1 or 3.")
    if settings.resources.compile and (settings.sac is None or ":" in settings.sac.strong):
        raise InputError("resources.compile: only the SAC family compiles, and only with built-in augmentations.")
    if settings.resources.compile and (moving := settings.schedules.keys() - {"srm.probability"}):
        raise InputError(f"resources.compile: {min(moving)} follows a schedule, and would compile at every step.")


def refuse_discrete(settings: Settings) -> None:
    """For an env known to have discrete actions."""
    if settings.sac:
        raise InputError(
            f"algorithm: {settings.algorithm!r} takes continuous actions, but those of {settings.env!r} are discrete. "
            "Use a method of the PPO family, such as ppo or wappo."
        )


def require_several_looks(settings: Settings) -> None:
    if len(named_domains(settings, "train")) < 2:
        raise InputError(f"train_domain: {settings.algorithm} needs several looks to train in, as in 'look:1-8'.")


def refuse_trained_in(settings: Settings, domains: tuple[str, ...]) -> None:
    trained_in = set(concrete_domains(settings, "train"))
    for name in domains:
        if name != "train" and (seen := trained_in.intersection(concrete_domains(settings, name))):
            raise InputError(f"The test domain {name!r} is trained in ({min(seen)}), so it would show no shift.")
    if validation := settings.eval.validation:
        chosen_on = set(concrete_domains(settings, validation))
        for name in domains:
            if name != validation and (seen := chosen_on.intersection(concrete_domains(settings, name))):
                raise InputError(
                    f"eval.validation: {validation!r} and the test domain {name!r} both show {min(seen)}, so a choice "
                    "made on one would flatter the other."
                )


def _check_srm(srm: Srm, size: int, given: dict[str, Any]) -> None:
    for name, radius in (("r1", srm.r1), ("r2", srm.r2), ("width", srm.width)):
        if radius is not None and not 0 <= bounds(radius)[0] <= bounds(radius)[1] <= 0.5:
            raise InputError(f"srm.{name}: {radius!r} must lie between 0 and 0.5, a range with its low end first.")
    if srm.width is not None and "srm.r2" in given:
        raise InputError("srm.width and srm.r2 both set the outer radius. Give one of them.")
    if bounds(srm.r1)[0] >= bounds(srm.r2)[1] or srm.width == 0:
        raise RadiiOrderError(f"srm.r1: {srm.r1!r} must be below the outer radius, {srm.width or srm.r2!r}.")
    inner, outer = srm.widest
    if not ring_bins(size, size, inner, outer, srm.shape, srm.rounded).any():
        distances = bin_distances(size, size, srm.shape).ravel()
        raise InputError(
            f"srm.r1: {inner:g} to srm.r2: {outer:g} holds no frequency of a {size}×{size} picture, so it would mask "
            f"nothing. The nearest lies at {distances[abs(distances - inner).argmin()]:.4f}."
        )
    if srm.swap_from == "target" and "swap" not in srm.strategy:
        raise InputError(f"srm.swap_from: 'target' has no effect, as srm.strategy is {list(srm.strategy)}.")


def _check_network(settings: Settings) -> None:
    family = settings.sac or settings.ppo
    assert family
    if settings.ppo and settings.ppo.encoder == "impala":
        if not all(0 < filters <= 4096 for filters in settings.ppo.stages):
            raise InputError(f"ppo.stages: {settings.ppo.stages} must each be between 1 and 4096.")
        return
    if not (key := f"{'sac' if settings.sac else 'ppo'}.convolutions").startswith(settings.traits.ignores):
        _check_convolutions(key, family.convolutions, settings)
    if settings.student:
        _check_convolutions("student.convolutions", settings.student.convolutions, settings)


def _check_convolutions(key: str, convolutions: Convolutions, settings: Settings) -> None:
    side = settings.observation.size
    for layer in convolutions:
        if not all(0 < number <= 4096 for number in layer):
            raise InputError(f"{key}: {list(layer)} must hold numbers between 1 and 4096.")
        if (side := (side - layer[1]) // layer[2] + 1) < 1:
            raise InputError(f"observation.size: {settings.observation.size} is too small for {key}.")


def _check_domains(settings: Settings) -> None:
    target = settings.target
    if "target" in settings.train_domain or target.domain in ("train", "target"):
        raise InputError("train_domain and target.domain must name real domains, not `train` or `target`.")
    if settings.sees_target and target.domain is None and target.pictures is None:
        raise InputError(f"{settings.algorithm} needs a target here: give target.domain or target.pictures.")
    if TARGET_REWARDS in settings.traits.needs and target.domain is None:
        raise InputError(f"{settings.algorithm} needs a target to play in: give target.domain.")
    if target.pictures and target.policy == "current":
        raise InputError("target.policy: 'current' needs a simulator to act in, but target.pictures is given.")
    if settings.eval.validation in ("train", *settings.eval.domains):
        raise InputError(f"eval.validation: {settings.eval.validation!r} must differ from `train` and eval.domains.")
    refuse_trained_in(settings, settings.scored_domains)
    trained_in = concrete_domains(settings, "train")
    most = min(MAX_PROCGEN_LOOKS, settings.num_envs // max(settings.resources.runners, 1))
    if settings.procgen and len(trained_in) > most:
        raise InputError(
            f"train_domain: {len(trained_in)} looks of Procgen, but each needs an env and a process: at most {most}."
        )
