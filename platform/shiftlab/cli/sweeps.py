"""The commands that plan, run and report sweeps."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from shiftlab.cli.reports import Results, publish, results_folder
from shiftlab.cli.terminal import say
from shiftlab.store.location import Location
from shiftlab.store.records import Sweep
from shiftlab.store.searches import SEARCH_FOLDER

if TYPE_CHECKING:
    from shiftlab.sweep.grid import Plan

SpecName = Annotated[str, typer.Argument(metavar="SPEC", help="A YAML file, or a shipped spec such as quickstart.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="As in frames=20k 'seeds=[0,1]'.")
]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="A folder or s3:// URI; results/NAME by default.")]
HarmlessEdit = Annotated[
    bool, typer.Option("--harmless-edit", help="Vouch that edits to Shiftlab or to plug-ins change no result.")
]


def read_plan(spec: str, overrides: list[str] | None) -> "Plan":
    from shiftlab.sweep.grid import expand
    from shiftlab.sweep.spec import read_spec

    return expand(read_spec(spec, overrides or []))


def plan_for_folder(spec: str, overrides: list[str] | None, out: str | None) -> tuple["Plan", Location]:
    """The plan as it goes on from what its results folder holds."""
    from shiftlab.sweep.grid import expand
    from shiftlab.sweep.register import default_folder, known_sweep
    from shiftlab.sweep.spec import read_spec

    given = read_spec(spec, overrides or [])
    place = Location.of(out) if out else default_folder(given.name)
    known = known_sweep(place)
    return expand(given, known.trials() if known else []), place


def say_kept(plan: "Plan", place: Location) -> None:
    if plan.kept:
        say(
            f"Keeping what {place} recorded, in place of today's defaults: {', '.join(plan.kept)}. "
            "A new arm or another --out takes today's."
        )


def run(
    spec: SpecName,
    overrides: Overrides = None,
    out: Out = None,
    address: Annotated[str | None, typer.Option(help="Run on this Ray cluster: auto, or HOST:PORT.")] = None,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Start Ray's dashboard, on loopback.")] = False,
    harmless_edit: HarmlessEdit = False,
) -> None:
    """Train a sweep and report. Run it again to resume or extend it."""
    from shiftlab.cli.planning import announce
    from shiftlab.cli.progress import LiveDisplay
    from shiftlab.sweep.driver import run_sweep

    plan, place = plan_for_folder(spec, overrides, out)
    announce(plan)
    say_kept(plan, place)

    def train(plan: "Plan", place: Location) -> set[str]:
        with LiveDisplay() as display:
            return run_sweep(plan, place, address, dashboard, display, harmless_edit)

    states = _search_and_confirm(plan, place, train) if plan.spec.search else train(plan, place)
    if states - {"done", "failed"}:
        say("Stopped. The same command goes on from here.")
        raise typer.Exit(130)
    publish([place])
    raise typer.Exit(int("failed" in states))


def _search_and_confirm(plan: "Plan", place: Location, train: Callable[["Plan", Location], set[str]]) -> set[str]:
    from shiftlab.sweep.driver import check_plan
    from shiftlab.sweep.search import run_search

    def search_round(part: "Plan", folder: Location) -> set[str]:
        budgets = sorted({trial.settings.frames for trial in part.trials})
        say(f"Searching: {len(part.trials)} trial(s), to {' or '.join(f'{each:,}' for each in budgets)} frames.")
        return train(part, folder)

    check_plan(plan, place)  # the test domains too, which the search never opens
    confirming = run_search(plan, place, search_round)
    if confirming is None:
        return {"waiting"}
    say(f"Confirming on fresh seeds, beside the baselines: {len(confirming.trials)} trial(s).")
    return train(confirming, place) | ({"failed"} if confirming.arms != plan.arms else set())


def plan(
    spec: SpecName,
    overrides: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every trial's resolved settings.")] = False,
    out: Out = None,
    address: Annotated[str | None, typer.Option(help="Plan for a Ray cluster, and not for this machine.")] = None,
    harmless_edit: HarmlessEdit = False,
) -> None:
    """Show a spec's trials, time, memory, disk and differences from the paper, and make run's checks."""
    from shiftlab.cli.planning import plan_as_json, print_plan, print_time_estimate
    from shiftlab.sweep.driver import check_plan, find_work

    planned, place = plan_for_folder(spec, overrides, out)
    if as_json:
        print(json.dumps(plan_as_json(planned)), flush=True)
    else:
        print_plan(planned)
        say_kept(planned, place)
    check_plan(planned, place)
    if not planned.spec.search:  # which trials that needs is not known yet
        find_work(planned, place, bool(address), harmless_edit, lambda notice: say(notice, stderr=as_json))
    if not as_json:
        print_time_estimate(planned)


def status(results: Results) -> None:
    """Show a sweep's progress, failures and time left."""
    from shiftlab.cli.progress import print_status
    from shiftlab.store.lock import live_driver

    place = Location.of(results)
    begun = [folder for folder in (place / SEARCH_FOLDER, place) if "sweep.json" in folder.names()]
    for sweep in map(Sweep.read, begun or [place]):
        say(f"{sweep.name} in {sweep.folder}")
        print_status([(trial, trial.progress()) for trial in sweep.trials()], live_driver(sweep.folder))


def evaluate(
    results: Results,
    domain: Annotated[list[str] | None, typer.Option(help="Repeat it for more.")] = None,
    episodes: Annotated[int, typer.Option(min=0, max=100_000, help="Raise the episodes of every domain to this.")] = 0,
) -> None:
    """Score saved policies on more domains, with no retraining."""
    from shiftlab.sweep.rescoring import evaluate_sweep

    sweep = Sweep.read(results_folder(results))
    say(f"Policies newly scored: {evaluate_sweep(sweep, domain or [], episodes, say)}")
    publish([sweep.folder])


def adapt(
    results: Results,
    target: Annotated[str, typer.Option(help="A domain, or your own folder, video or array file.")],
    domain: Annotated[list[str] | None, typer.Option(help="Also score the adapted policies here.")] = None,
) -> None:
    """Fit saved policies to one new look, and score them as ARM+adapt.

    It undoes a fixed recolouring only: not colours that change between episodes, backgrounds, cameras, noise or blur.
    """
    from shiftlab.sweep.rescoring import adapt_sweep

    sweep = Sweep.read(Location.of(results))
    say(f"Policies newly adapted: {adapt_sweep(sweep, target, domain or [], say)}")
    publish([sweep.folder])
