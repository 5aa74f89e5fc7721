"""What `shiftlab plan` prints."""

from dataclasses import asdict
from typing import Any

from shiftlab.cli.terminal import duration, print_rows, say
from shiftlab.frequencies import ring_bins
from shiftlab.settings.departures import departures, method_departures, scoring_departures, shown
from shiftlab.settings.footprint import disk_bytes, memory_bytes
from shiftlab.settings.schema import Settings
from shiftlab.store.names import marks_for
from shiftlab.store.records import cell_label
from shiftlab.sweep.capacity import gib, usable_cores
from shiftlab.sweep.grid import Plan

MAX_ROWS = 60


def masked_share(settings: Settings) -> float | None:
    """Of the frequency bins, where the ring is fixed."""
    srm, size = settings.srm, settings.observation.size
    if srm is None or not srm.is_fixed:
        return None
    return float(ring_bins(size, size, *srm.widest, srm.shape, srm.rounded).mean())


def plan_as_json(plan: Plan) -> dict[str, Any]:
    return {
        "name": plan.spec.name,
        "dropped_cells": plan.dropped.total(),
        "memory_bytes_per_trial": max(memory_bytes(trial.settings) for trial in plan.trials),
        "disk_bytes": sum(disk_bytes(trial.settings) for trial in plan.trials),
        "trials": [{"arm": trial.arm, "cell": trial.cell, **asdict(trial.settings)} for trial in plan.trials],
    }


def announce(plan: Plan) -> None:
    if plan.spec.search:
        _announce_search(plan)
    else:
        say(f"{plan.spec.name}: {len(plan.trials):,} trial(s) in {len(plan.arms)} arm(s)")
    for arm, count in plan.dropped.items():
        say(f"Dropped {count} cell(s){f' of {arm}' * bool(arm)} with r1 >= r2.")
    owners: dict[Settings, str] = {}
    twins = {(first, t.arm): None for t in plan.trials if (first := owners.setdefault(t.settings, t.arm)) != t.arm}
    for first, second in list(twins)[:5]:
        say(f"The arms {first} and {second} have trials with the same settings.")


def _announce_search(plan: Plan) -> None:
    from shiftlab.sweep.search import contests_in

    say(f"{plan.spec.name}: a search in {len(plan.arms)} arm(s). Tables of its cells show a range by its two ends.")
    for contest in contests_in(plan)[0]:
        first = contest.trials[0]
        rounds = ", then ".join(f"{count} to {frames:,} frames" for count, frames in contest.schedule)
        seeds, domain = ", ".join(map(str, contest.seeds)), contest.domain
        say(f"{first.arm} in {first.settings.env} trains cells on seeds {seeds}: {rounds}. It chooses by {domain}.")


def _searched_cells(plan: Plan) -> dict[tuple[str, str], tuple[int, ...]]:
    """The seeds that a search tries each cell on, by arm and cell."""
    from shiftlab.sweep.search import contests_in

    contests = contests_in(plan)[0] if plan.spec.search else []
    return {(trial.arm, cell_label(trial.cell)): contest.seeds for contest in contests for trial in contest.cells}


def print_time_estimate(plan: Plan) -> None:
    from shiftlab.sweep.timing import estimate_seconds

    core_seconds, longest = estimate_seconds(plan)
    cores = usable_cores()
    say(f"\nTime: about {duration(max(core_seconds / cores, longest))} from the start, on the {cores} core(s) here")
    say(f"Longest trial: about {duration(longest)} of one core")


def print_plan(plan: Plan) -> None:
    announce(plan)
    cells: dict[tuple[str, str], list[Settings]] = {}
    for trial in plan.trials:
        cells.setdefault((trial.arm, cell_label(trial.cell)), []).append(trial.settings)
    searched = _searched_cells(plan)
    rows = []
    for (arm, cell), (first, *others) in list(cells.items())[:MAX_ROWS]:
        share = masked_share(first)
        masked = "–" if first.srm is None else "drawn" if share is None else f"{share:.1%}"
        seeds = searched.get((arm, cell)) or [settings.seed for settings in (first, *others)]
        frames = "up to " * ((arm, cell) in searched) + f"{first.final_frames:,}"
        marks = marks_for(first.sees_target, bool(first.privileges))
        rows.append([arm + marks, cell, first.env, ", ".join(map(str, seeds)), frames, masked])
    print_rows(["Arm", "Cell", "Env", "Seeds", "Frames", "Bins masked"], rows, range(4, 6))
    if len(cells) > MAX_ROWS:
        say(f"... and {len(cells) - MAX_ROWS:,} more cells; --json lists all.")
    if any(trial.settings.sees_target for trial in plan.trials):
        say("† sees unlabelled observations of its target.")
    for help_ in dict.fromkeys(each for trial in plan.trials for each in trial.settings.privileges):
        say(f"‡ also has {help_}.")
    say(f"\nScored on: {', '.join(dict.fromkeys(d for t in plan.trials for d in t.settings.scored_domains))}")
    say(f"Memory: up to about {gib(max(memory_bytes(settings[0]) for settings in cells.values()))} per running trial")
    say(f"Disk: about {gib(sum(disk_bytes(settings[0]) * len(settings) for settings in cells.values()))} in all")

    differences: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for first, *_ in cells.values():
        for key, pair in departures(first).items():
            for values, value in zip(differences.setdefault(key, ({}, {})), pair, strict=True):
                values[shown(value)] = None
    firsts = [settings[0] for settings in cells.values()]
    test = dict.fromkeys(sentence for settings in firsts for sentence in scoring_departures(settings))
    method = dict.fromkeys(sentence for settings in firsts for sentence in method_departures(settings))
    for title, sentences in (("The test", test), ("The method", method)):
        if sentences:
            say(f"\n{title} departs from the paper's:\n" + "\n".join(f"- {sentence}" for sentence in sentences))
    if not (test or method or differences):
        say("\nNo differences from the paper.")
    if differences:
        say("\nSettings that differ from the paper's:")
        print_rows(["Setting", "Here", "Paper"], [[key, *map(" | ".join, pair)] for key, pair in differences.items()])
