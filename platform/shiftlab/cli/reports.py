"""The commands that report on results and inspect their policies."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shiftlab.cli.terminal import print_table, say
from shiftlab.errors import InputError
from shiftlab.store.location import Location
from shiftlab.store.presentation import Presentation
from shiftlab.store.records import Sweep

if TYPE_CHECKING:
    from shiftlab.report.comparison import Comparison

Results = Annotated[str, typer.Argument(metavar="DIR", help="A results folder, or s3://BUCKET/PREFIX.")]
Arms = Annotated[str | None, typer.Option(metavar="A,B", help="Show only these arms, in this order.")]
Domains = Annotated[str | None, typer.Option(metavar="C,D", help="Show only these test domains.")]
MAX_PRINTED_ROWS = 150


def results_folder(location: str) -> Location:
    """The experiment folder of a user's own Tuner is first made into one, and its policies are scored."""
    place = Location.of(location)
    if "tuner.pkl" not in place.names() or "sweep.json" in place.names():
        return place
    from shiftlab.sweep.rescoring import evaluate_sweep
    from shiftlab.sweep.tuner_results import import_experiment

    place = import_experiment(place, say)
    evaluate_sweep(Sweep.read(place), [], 0, say)
    return place


def compare(
    places: Sequence[Location], baseline: str | None = None, others: Sequence[Path] = (), **asked: Any
) -> "Comparison":
    """`asked` are fields of a `Presentation` from the command line. They override those of the folders' specs."""
    from shiftlab.report.comparison import Comparison
    from shiftlab.report.outside import read_outside
    from shiftlab.report.selection import chosen, domains_in, refuse_unknown

    sweeps = [Sweep.read(place) for place in places]
    whole, asked = Comparison(sweeps, baseline), {key: value for key, value in asked.items() if value}
    refuse_unknown("--label", list(asked.get("labels", ())), whole.arms)
    refuse_unknown("--arms", asked.get("arms", ()), whole.arms)
    known = list(dict.fromkeys(row.domain for row in whole.rows_of()))
    refuse_unknown("--domains", domains_in(whole, asked.get("domains", ())), known)
    saved = Presentation(**sweeps[0].report)
    labels = {arm: text for sweep in reversed(sweeps) for arm, text in sweep.report.get("labels", {}).items()}
    if len(sweeps) > 1:  # one folder's choice of arms would hide all of the others'
        saved = replace(saved, arms=(), domains=())
    presentation = replace(saved, **asked | {"labels": labels | asked.get("labels", {})})
    return chosen(whole, presentation, read_outside(others, presentation.published))


def write_and_print(comparison: "Comparison", out: Location) -> None:
    from shiftlab.report.main_table import unused_rows
    from shiftlab.report.page import write_report
    from shiftlab.report.tables import tables_to_print

    write_report(comparison, out)
    for table in tables_to_print(comparison):
        if (hidden := len(table.cells) - MAX_PRINTED_ROWS) > 0:
            table.cells = table.cells[:MAX_PRINTED_ROWS]
            table.notes.insert(0, f"{hidden} more rows are in the report.")
        print_table(table)
    if unused := unused_rows(comparison):
        example = f"{unused[0].arm} on {unused[0].env} in {unused[0].domain}"
        say(f"\nLeft out, as no task and domain here fits them: {len(unused)} row(s) of --with, such as {example}.")
    say(f"\nReport: {out / 'index.html'}")


def publish(places: list[Location]) -> None:
    write_and_print(compare(places), places[0] / "report")


def _names(listed: str | None) -> tuple[str, ...]:
    return tuple(filter(None, (name.strip() for name in (listed or "").split(","))))


def _labels(given: Sequence[str]) -> dict[str, str]:
    labels = {}
    for each in given:
        arm, _, text = (part.strip() for part in each.partition("="))
        if not text or len(text) > 200 or not text.isprintable():
            raise InputError(f"--label: {each!r} should be ARM=TEXT, with up to 200 characters, as in 'drq=DrQ'.")
        labels[arm] = text
    return labels


def report(
    results: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="Results folders or files of episodes, which are merged.")
    ],
    out: Annotated[str | None, typer.Option(metavar="DIR", help="By default the first folder's report/.")] = None,
    baseline: Annotated[str | None, typer.Option(metavar="ARM", help="The arm to compare the others with.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="ARM=TEXT", help="Rename an arm. Repeat it.")] = None,
    arms: Arms = None,
    domains: Domains = None,
    spread: Annotated[str | None, typer.Option(metavar="interval|sd", help="What ± is in the main table.")] = None,
    published: Annotated[bool, typer.Option("--published", help="Add the published scores that fit.")] = False,
    others: Annotated[list[Path] | None, typer.Option("--with", metavar="FILE.csv", help="Add your own rows.")] = None,
    wandb: Annotated[bool, typer.Option("--wandb", help="Also build or update a W&B Report.")] = False,
) -> None:
    """Write index.html, CSV files, LaTeX tables and figures. Works while a sweep runs."""
    from shiftlab.report.episode_files import folder_from_episodes

    if spread not in (None, "interval", "sd"):
        raise InputError(f"--spread: {spread!r} should be interval or sd.")
    asked = {"labels": _labels(label or []), "arms": _names(arms), "domains": _names(domains), "spread": spread}
    with tempfile.TemporaryDirectory() as scratch:
        places = [
            folder_from_episodes(Path(each), Location.of(f"{scratch}/{number}/{Path(each).stem}")).folder
            if Path(each).is_file()
            else results_folder(each)
            for number, each in enumerate(dict.fromkeys(results))
        ]
        default = Location.of(f"{Path(results[0]).stem}-report") if Path(results[0]).is_file() else places[0] / "report"
        comparison = compare(list(dict.fromkeys(places)), baseline, others or [], published=published, **asked)
        write_and_print(comparison, Location.of(out) if out else default)
        if wandb:
            from shiftlab.mirrors.wandb import publish_to_wandb

            say(publish_to_wandb(comparison))


def inspect(results: Results, arms: Arms = None, domains: Domains = None) -> None:
    """Add saliency maps, frequency sensitivity and large clips to the report, for each arm's first seed."""
    from shiftlab.report.inspections import inspected_rows, read_inspections, saliency_table
    from shiftlab.report.page import MAX_FIGURE_TASKS, write_report
    from shiftlab.sweep.rescoring import inspect_trials

    place = results_folder(results)
    comparison = compare([place], arms=_names(arms), domains=_names(domains))
    tasks = list(comparison.tasks)[:MAX_FIGURE_TASKS]
    found = [each for task in tasks for each in inspected_rows(comparison, task)]
    chosen = [(trial, [row.domain for row in rows]) for trial, rows in found if trial.has_policy()]
    if not chosen:
        raise InputError(f"{place} has no policy with scores of this release. Finish a trial, or run `shiftlab eval`.")
    say(f"Inspecting {len(chosen)} polic{'y' if len(chosen) == 1 else 'ies'}.")
    inspect_trials(comparison.sweeps[0], chosen)
    write_report(compare([place]), place / "report")
    inspected = {row: each for task in tasks for row, each in read_inspections(comparison, task).items()}
    if (table := saliency_table(comparison, inspected)).cells:
        print_table(table)
    say(f"\nReport: {place / 'report/index.html'}")
