"""Renaming arms and leaving some out, after every test has been made on the whole comparison."""

import copy
from collections import defaultdict
from collections.abc import Sequence

from shiftlab.errors import InputError, nearest
from shiftlab.report.comparison import Comparison
from shiftlab.report.outside import Outside
from shiftlab.settings.typed_input import spelled
from shiftlab.store.presentation import Presentation


def refuse_unknown(option: str, given: Sequence[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"{option}: {name!r} is not in these results. {nearest(name, known)}")


def domains_in(comparison: Comparison, given: Sequence[str]) -> list[str]:
    """As the results spell them."""
    known = {spelled(row.domain): row.domain for row in comparison.rows_of()}
    return [known.get(spelled(name), name) for name in given]


def chosen(whole: Comparison, presentation: Presentation, outside: Outside | None = None) -> Comparison:
    """Names that `whole` lacks are passed over, as a spec may name arms that have not been run yet."""
    for group in whole.groups:
        group.label = presentation.labels.get(group.arm, "")
    if len({group.name for group in whole.groups}) < len(whole.arms):
        raise InputError("Two arms would have the same label. Give each its own.")
    arms = [arm for arm in dict.fromkeys(presentation.arms) if arm in whole.arms] or whole.arms
    domains = domains_in(whole, presentation.domains)

    def shows(arm: str, domain: str = "train") -> bool:
        return arm in arms and (not domains or domain in ("train", *domains))

    differences, aggregates, featured = whole.differences, whole.aggregates, whole.featured
    part = copy.copy(whole)
    part.presentation, part.outside, part.arms = presentation, outside or Outside(), arms
    part.groups = [group for group in whole.groups if shows(group.arm)]
    part.rows = {
        group: {domain: row for domain, row in whole.rows[group].items() if shows(group.arm, domain)}
        for group in part.groups
    }
    part.tasks = defaultdict(list)
    for task, groups in whole.tasks.items():
        for group in sorted(filter(lambda each: shows(each.arm), groups), key=lambda each: arms.index(each.arm)):
            part.tasks[task].append(group)
    part.featured = {group: how for group, how in featured.items() if shows(group.arm)}
    part.differences = [d for d in differences if shows(d.row.group.arm, d.row.domain) and shows(d.baseline.group.arm)]
    part.aggregates = [each for each in aggregates if shows(each.rows[0].group.arm, each.rows[0].domain)]
    return part
