"""What a reader must know beside a table's numbers."""

from collections import defaultdict
from collections.abc import Sequence

from shiftlab.report.comparison import Comparison, Row
from shiftlab.report.contenders import unlike_conditions
from shiftlab.report.results import Group

MEASURES = "Gap = train − test. Kept = (test − random) / (train − random). Episodes are per seed and domain."
INTERVALS = (
    "± is the half-width of a 95% Student t interval over seeds, paired for the gap. Brackets hold Fieller's 95% "
    "interval, where that is bounded."
)
SAW_TARGET = "† saw unlabelled observations of its target: this is adaptation, not zero-shot transfer."
NO_GAP = "no gap"
MAX_NAMES = 3


def privilege_notes(groups: Sequence[Group]) -> list[str]:
    notes: dict[str, None] = {}
    for group in groups:
        if group.settings.privileges:
            notes[f"‡ {group.name} also had {' and '.join(group.settings.privileges)}."] = None
        if group.settings.init_from:
            notes["Frames are those spent after the saved policy, and leave out its own."] = None
    return list(notes)


def some_of(names: Sequence[str]) -> str:
    listed = "; ".join(names[:MAX_NAMES])
    return listed if len(names) <= MAX_NAMES else f"{listed} and {len(names) - MAX_NAMES} more"


def named(comparison: Comparison, chosen: Sequence[Group], among: Sequence[Group]) -> str:
    """By the arm's name alone where all of its groups are chosen."""
    split_arms = {group.arm for group in set(among) - set(chosen)}
    names = [comparison.label(group) if group.arm in split_arms else group.name for group in chosen]
    return some_of(list(dict.fromkeys(names)))


def attributed(comparison: Comparison, statements: Sequence[tuple[str, Group]], among: Sequence[Group]) -> list[str]:
    """Each sentence once, with the groups that it holds for unless it holds for all."""
    holders = defaultdict(list)
    for sentence, group in statements:
        holders[sentence].append(group)
    return [
        sentence if set(groups) >= set(among) else f"{sentence.removesuffix('.')} ({named(comparison, groups, among)})."
        for sentence, groups in holders.items()
    ]


def unlike_notes(comparison: Comparison, groups: Sequence[Group]) -> list[str]:
    notes = []
    for condition, values in unlike_conditions(groups).items():
        holders = defaultdict(list)
        for value, group in zip(values, groups, strict=True):
            holders[value].append(group)
        parts = [f"{value} ({named(comparison, chosen, groups)})" for value, chosen in holders.items()]
        notes.append(f"The methods differ in {condition}: {' against '.join(parts)}.")
    return notes


def data_notes(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(f"{row.domain}: {row.data}." for row in rows if row.data and row.domain != "train"))


def _clip_notes(comparison: Comparison, rows: Sequence[Row]) -> list[str]:
    by_column = defaultdict(list)
    for row in rows:
        if row.clips:
            clips = "1 clip" if row.clips == 1 else f"{row.clips} different clips"
            by_column[row.column].append((f"{row.column}: a row's seeds saw {clips}.", row.group))
    return [
        note
        for statements in by_column.values()
        for note in attributed(comparison, statements, [group for _, group in statements])
    ]


def gap_notes(comparison: Comparison, groups: list[Group], rows: list[Row], floors: set[str]) -> list[str]:
    """`floors` are the rows' returns of a random policy, as the table shows them."""
    notes, scored = [MEASURES], [row for row in rows if row.runs]
    if any(row.test.has_interval for row in rows):
        notes.append(INTERVALS)
    if any(len(row.runs) == 1 for row in rows):
        notes.append("With one seed there is no interval. Add seeds to see whether a difference is real.")
    if len(floors) > 1:
        notes.append("Random is what a random policy scores with that row's seeds and settings.")
    elif floors:
        notes.append(f"A random policy scores {min(floors)}.")
    if any(not row.learned for row in scored):
        notes.append(f"'{NO_GAP}': no seed beat a random policy in the training domain, so there was nothing to keep.")
    if any(group.collapsed for group in groups):
        notes.append("Collapsed seeds gained next to nothing over a random policy. They are included in every mean.")
    if any(group.saw_target for group in groups):
        notes.append(SAW_TARGET)
    notes += privilege_notes(groups)
    notes += data_notes(scored) + _clip_notes(comparison, scored)
    notes += dict.fromkeys(
        f"{group.name}, {name}: {data}."
        for group in groups
        for name, data in group.runs[0].trial.training_data.items()
        if name == "overlay" or "own file" in data
    )
    return notes
