"""Two questions that a report answers apart: was the test the benchmark's, and how does the agent depart?"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from shiftlab.report.comparison import Comparison, Row
from shiftlab.report.notes import attributed
from shiftlab.report.results import Group
from shiftlab.settings.departures import departures, method_departures, scoring_departures
from shiftlab.settings.suite import suite_of
from shiftlab.store.records import PROTOCOL


def departures_of_test(row: Row) -> list[str]:
    """As sentences; none where the row's test was the benchmark's."""
    settings = row.group.settings
    # `shiftlab eval` may have added episodes since the settings were saved.
    found = scoring_departures(replace(settings, eval=replace(settings.eval, episodes=row.group.episodes)))
    if row.group.protocol != PROTOCOL:
        found.append("Shiftlab 0.1.0 scored it, in its own way. `shiftlab eval` scores the saved policies afresh.")
    official = suite_of(settings.env).benchmark_domains(settings)
    if official and row.shown_domain not in official and (settings.describes_agent or row.domain != "target"):
        found.append(f"{row.shown_domain} is not one of the benchmark's domains.")
    if "SUBSET" in row.data:
        found.append(f"{row.shown_domain} has only a part of the official data.")
    if "STAND-IN" in row.data:
        found.append(f"{row.shown_domain} has other clips than the benchmark's.")
    if row.shown_domain.startswith("gb2:") and settings.describes_agent and settings.observation.action_repeat != 2:
        found.append("DMC-GB2 holds each action for 2 frames, and this agent does not.")
    if "fitted distribution" in row.data:
        found.append(f"{row.shown_domain} has fitted colours, not the official ones.")
    return found


def note_on_test(comparison: Comparison, rows: Sequence[Row]) -> str:
    reasons = {row: departures_of_test(row) for row in rows if row.runs and row.domain != "train"}
    columns: defaultdict[tuple[Group, bool], dict[str, None]] = defaultdict(dict)
    for row, found in reasons.items():
        columns[row.group, bool(found)][row.column] = None
    answers = [
        (f"It is {'not ' if departs else ''}the benchmark's in {', '.join(names)}.", group)
        for (group, departs), names in sorted(columns.items(), key=lambda item: item[0][1])
    ]
    causes = [(sentence, row.group) for row, found in reasons.items() for sentence in found]
    sentences = attributed(comparison, answers + causes, [row.group for row in reasons])
    return f"Test: {' '.join(sentences) or 'None has been scored yet.'}"


def note_on_agent(comparison: Comparison, groups: Sequence[Group]) -> str:
    statements = []
    for group in groups:
        if not group.settings.describes_agent:
            return "Agent: A file of episodes does not hold its settings."
        if departures(group.settings):
            statements.append(("Its settings depart from the paper's, as index.html lists.", group))
        else:
            statements.append(("It has the paper's settings.", group))
    statements += [(sentence, group) for group in groups for sentence in method_departures(group.settings)]
    return f"Agent: {' '.join(attributed(comparison, statements, groups))}"
