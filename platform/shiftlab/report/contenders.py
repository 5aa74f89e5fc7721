"""Which groups compete with each other, which only tune one contender, and what makes a comparison uneven."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from shiftlab.report.results import Group, chooses_task
from shiftlab.settings.schema import flatten

# These choose a method, or what it gets to see. No "best cell" is ever picked along them.
_CONTENDING_SETTINGS: tuple[str, ...] = (
    "algorithm",
    "preset",
    "train_domain",
    "sac.strong",
    "sac.pixels",
    "observation.camera",
)
_CONTENDING_SETTINGS += ("observation.vector", "init_from")
# Nor along these. They count only as a grid's axes, as cells that were added later may ask for other domains.
_CONTENDING_AXES = ("adapted_to", "data", "eval")


def is_tuning(axis: str) -> bool:
    """Whether a best cell may be chosen along this axis of a grid."""
    contends = axis in (*_CONTENDING_SETTINGS, "srm", "frames") or axis.partition(".")[0] in _CONTENDING_AXES
    return not contends and not chooses_task(axis)


def _contender_key(group: Group) -> str:
    values = flatten(asdict(group.settings))
    chosen = {key: value for key, value in values.items() if key in _CONTENDING_SETTINGS}
    axes = {key: value for key, value in group.cell.items() if key.partition(".")[0] in _CONTENDING_AXES}
    return str([group.arm, group.settings.srm is not None, group.saw_target, chosen, sorted(axes.items())])


def contenders_in(groups: Sequence[Group]) -> list[list[Group]]:
    """One task's groups, gathered where they differ only in tuning or budget."""
    found = defaultdict(list)
    for group in groups:
        found[_contender_key(group)].append(group)
    return list(found.values())


def pairs_to_compare(contenders: list[list[Group]], baseline: str) -> Iterator[tuple[Group, Group]]:
    """Each group with its baselines: the sweep's, the arm X for an arm named X+Y, and its own arm's other contenders.

    Cells are matched on the grid's other axes. Budgets are matched too, unless two contenders have none in common.
    """
    for (our_place, ours), (their_place, theirs) in itertools.permutations(enumerate(contenders), 2):
        arm, their_arm = ours[0].arm, theirs[0].arm
        if arm == their_arm and their_place < our_place:
            differing_axes = 1
        elif arm not in (baseline, their_arm) and their_arm in (baseline, arm.rpartition("+")[0].strip()):
            differing_axes = 0
        else:
            continue
        pairs = [pair for pair in itertools.product(ours, theirs) if count_differing_axes(*pair) <= differing_axes]
        yield from [pair for pair in pairs if same_budget(*pair)] or pairs


def count_differing_axes(one: Group, other: Group) -> int:
    return sum(one.choices[key] != other.choices[key] for key in one.choices.keys() & other.choices.keys())


def same_budget(one: Group, other: Group) -> bool:
    """PPO rounds its budget up to whole rollouts, which makes it no other budget."""
    return one.settings.frames == other.settings.frames or one.frames == other.frames


def failed_seeds(group: Group) -> int:
    return sum(run.progress.state == "failed" for run in group.runs)


def failed_share(group: Group) -> float:
    return failed_seeds(group) / len(group.runs)


def episode_count(group: Group) -> str:
    """Per seed and domain; a range, where the seeds differ."""
    counts = sorted({run.episodes for run in group.finished})
    if len(counts) > 1:
        return f"{counts[0]} to {counts[-1]}"
    return str(counts[0]) if counts else "–"


def unlike_conditions(groups: Sequence[Group]) -> dict[str, list[str]]:
    """Those of preset, budget and episode count in which the groups differ, with each group's value."""
    conditions = {"preset": [str(group.settings.preset) for group in groups]}
    if not all(same_budget(groups[0], group) for group in groups):
        conditions["frames"] = [f"{group.frames:,}" for group in groups]
    conditions["episodes"] = [episode_count(group) for group in groups]
    return {name: values for name, values in conditions.items() if len(set(values)) > 1}
