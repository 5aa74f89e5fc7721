"""The commands that plan, run and report sweeps."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from shiftlab.cli.terminal import print_table, say
from shiftlab.store.folder import Place
from shiftlab.store.records import Sweep

if TYPE_CHECKING:
    from shiftlab.report.comparison import Comparison
    from shiftlab.sweep.grid import Plan

SpecName = Annotated[str, typer.Argument(metavar="SPEC", help="A YAML file, or a shipped spec such as quickstart.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="As in frames=20k 'seeds=[0,1]'.")
]
Results = Annotated[str, typer.Argument(metavar="DIR", help="A results folder, or s3://BUCKET/PREFIX.")]
MAX_PRINTED_ROWS = 150


def read_plan(spec: str, overrides: list[str] | None) -> "Plan":
    from shiftlab.sweep.grid import expand
    from shiftlab.sweep.spec import read_spec

    return expand(read_spec(spec, overrides or []))


def publish(places: list[Place], out: Place | None = None, baseline: str | None = None) -> "Comparison":
    """Write the report and print its tables."""
    from shiftlab.report.comparison import Comparison
    from shiftlab.report.page import write_report
    from shiftlab.report.tables import all_tables

    comparison = Comparison([Sweep.read(place) for place in places], baseline)
    write_report(comparison, out := out or places[0] / "report")
    for table in all_tables(comparison):
        if (hidden := len(table.cells) - MAX_PRINTED_ROWS) > 0:
            table.cells, table.notes = (
                table.cells[:MAX_PRINTED_ROWS],
                [f"{hidden} more rows are in the report.", *table.notes],
            )
        print_table(table)
    say(f"\nReport: {out / 'index.html'}")
    return comparison


def run(
    spec: SpecName,
    overrides: Overrides = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="A folder or s3:// URI; results/NAME by default.")
    ] = None,
    address: Annotated[str | None, typer.Option(help="Run on this Ray cluster: auto, or HOST:PORT.")] = None,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Start Ray's dashboard, on loopback.")] = False,
) -> None:
    """Train a sweep and report. Run it again to resume or extend it."""
    from shiftlab.cli.planning import announce
    from shiftlab.cli.progress import LiveDisplay
    from shiftlab.store.records import readable
    from shiftlab.sweep.driver import run_sweep

    plan = read_plan(spec, overrides)
    place = Place.of(out or f"results/{readable(plan.spec.name) or 'sweep'}")
    announce(plan)
    with LiveDisplay() as display:
        states = {trial.progress().state for trial in run_sweep(plan, place, address, dashboard, display)}
    if states - {"done", "failed"}:
        say("Stopped. The same command goes on from here.")
        raise typer.Exit(130)
    publish([place])
    raise typer.Exit(int("failed" in states))


def plan(
    spec: SpecName,
    overrides: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every trial's resolved settings.")] = False,
) -> None:
    """Show a spec's trials, memory, disk and differences from the paper. Starts nothing."""
    from shiftlab.cli.planning import plan_as_json, print_plan

    if as_json:
        print(json.dumps(plan_as_json(read_plan(spec, overrides))))
    else:
        print_plan(read_plan(spec, overrides))


def status(results: Results) -> None:
    """Show a sweep's progress, failures and time left."""
    from shiftlab.cli.progress import print_status
    from shiftlab.store.lock import live_driver

    sweep = Sweep.read(Place.of(results))
    say(f"{sweep.name} in {sweep.place}")
    print_status([(trial, trial.progress()) for trial in sweep.trials()], live_driver(sweep.place))


def evaluate(
    results: Results,
    domain: Annotated[list[str] | None, typer.Option(help="Repeat it for more.")] = None,
    episodes: Annotated[int, typer.Option(min=0, max=100_000, help="Raise the episodes of every domain to this.")] = 0,
) -> None:
    """Score saved policies on more domains, with no retraining."""
    from shiftlab.sweep.rescoring import evaluate_sweep

    sweep = Sweep.read(Place.of(results))
    say(f"Policies newly scored: {evaluate_sweep(sweep, domain or [], episodes)}")
    publish([sweep.place])


def adapt(
    results: Results,
    target: Annotated[str, typer.Option(help="A domain, or your own folder, video or array file.")],
    domain: Annotated[list[str] | None, typer.Option(help="Also score the adapted policies here.")] = None,
) -> None:
    """Fit saved policies to one new look, and score them as ARM+adapt.

    It undoes a fixed recolouring only: not colours that change between episodes, backgrounds, cameras, noise or blur.
    """
    from shiftlab.sweep.rescoring import adapt_sweep

    sweep = Sweep.read(Place.of(results))
    say(f"Policies newly adapted: {adapt_sweep(sweep, target, domain or [])}")
    publish([sweep.place])


def report(
    results: Annotated[list[str], typer.Argument(metavar="DIR...", help="Results folders, which are merged.")],
    out: Annotated[str | None, typer.Option(metavar="DIR", help="By default the first folder's report/.")] = None,
    baseline: Annotated[str | None, typer.Option(metavar="ARM", help="The arm to compare the others with.")] = None,
    wandb: Annotated[bool, typer.Option("--wandb", help="Also build or update a W&B Report.")] = False,
) -> None:
    """Write index.html, CSV files, LaTeX tables and figures. Works while a sweep runs."""
    comparison = publish(list(dict.fromkeys(map(Place.of, results))), Place.of(out) if out else None, baseline)
    if wandb:
        from shiftlab.sweep.wandb_mirror import publish_to_wandb

        say(publish_to_wandb(comparison))
