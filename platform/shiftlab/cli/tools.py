"""The commands that look at domains, fetch data, export policies and check the machine."""

from pathlib import Path
from typing import Annotated

import typer

from shiftlab.cli.sweeps import Overrides, read_plan
from shiftlab.cli.terminal import print_rows, say
from shiftlab.errors import InputError, nearest
from shiftlab.plugins import is_plugin, look_in
from shiftlab.store.location import Location
from shiftlab.store.records import Sweep, Trial

SpecOrEnv = Annotated[str, typer.Argument(metavar="SPEC|ENV", help="A spec, or an env such as dmc/walker-walk.")]
Domains = Annotated[list[str] | None, typer.Option("--domain", help="In place of the spec's. Repeat it for more.")]


def preview(
    source: SpecOrEnv,
    overrides: Overrides = None,
    domains: Domains = None,
    out: Annotated[Path, typer.Option(help=".png for a contact sheet; .gif or .webp for a clip.")] = Path(
        "preview.png"
    ),
    policy: Annotated[
        str | None, typer.Option(metavar="PATH", help="Show this policy's masks: its file, or its trial's folder.")
    ] = None,
) -> None:
    """Show a spec's domains and augmentations as the agent sees them."""
    from shiftlab.evaluation.policy import load_policy
    from shiftlab.tools.preview import write_preview

    trials = _plan_to_look_at(source, overrides, domains)
    write_preview(trials, out, load_policy(policy, [trial.settings.algorithm for trial in trials]) if policy else None)
    say(f"Wrote {out}")


def spectrum(
    source: SpecOrEnv,
    overrides: Overrides = None,
    domains: Domains = None,
    out: Annotated[Path, typer.Option(help=".png, .pdf or .svg.")] = Path("spectrum.png"),
    share: Annotated[float, typer.Option(min=0.01, max=1, help="Of a shift's energy that its band holds.")] = 0.8,
) -> None:
    """Show which frequencies each domain changes, and print the band as SRM radii."""
    from shiftlab.tools.spectrum import write_spectrum

    bands = write_spectrum(_plan_to_look_at(source, overrides, domains), out, share)
    rows = [
        [b.env, b.domain, f"srm: {{r1: {b.r1:g}, r2: {b.r2:g}}}", f"{b.energy:.0%}", f"{b.bins:.1%}"] for b in bands
    ]
    print_rows(["Env", "Domain", "Band, for a spec", "Of its energy", "Of all bins"], rows, range(3, 5))
    say("\nRadii chosen this way have seen that domain. Make it `eval.validation`, and report on others.")
    say(f"Wrote {out}")


def _plan_to_look_at(source: str, overrides: list[str] | None, domains: list[str] | None) -> list:
    import json

    from shiftlab.settings.suite import SUITES, suite_of
    from shiftlab.sweep.grid import expand
    from shiftlab.sweep.spec import spec_from

    overrides = [*(overrides or []), *([f"eval.domains={json.dumps(domains)}"] if domains else [])]
    if not Path(source).is_file() and (source.partition("/")[0] in SUITES or is_plugin(source)):
        shown = suite_of(source).preview_domains
        default = {"eval.domains": list(shown)} if shown else {}
        plan = expand(spec_from({"env": source, **default}, Path.cwd() / "preview", overrides))
    else:
        plan = read_plan(source, overrides)
    look_in(plan.spec.folder, Path.cwd())
    return plan.trials


def data(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="With none, lists what is there.")
    ] = None,
    source: Annotated[str | None, typer.Option("--from", help="A local folder, or a mirror's URL.")] = None,
) -> None:
    """Fetch or import official data: color_easy, color_hard, video_easy, video_hard, davis and places."""
    from rich import progress

    from shiftlab.cli.terminal import console
    from shiftlab.media.fetching import obtain
    from shiftlab.media.official import DATA_SETS

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
    )
    with progress.Progress(*columns, console=console(), disable=not (names or source)) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(name: str, done: int, total: int) -> None:
            if name not in tasks:
                tasks[name] = bars.add_task(name)
            bars.update(tasks[name], completed=done, total=total)

        if names or source:
            obtain(names or [], source, show)
    print_rows(["Data", "State"], [[d.name, d.describe() if d.present() else "absent"] for d in DATA_SETS.values()])
    say(f"\nKept in {DATA_SETS['places'].folder.parent}; SHIFTLAB_DATA names another folder.")


def export(
    policy: Annotated[
        str, typer.Argument(help="A policy file, a trial's folder, or a results folder for all of them.")
    ],
    out: Annotated[Path | None, typer.Option(help="An .onnx file; for several policies, a folder.")] = None,
    arm: Annotated[str | None, typer.Option(help="Of a results folder, only this arm's.")] = None,
    frames: Annotated[
        str | None, typer.Option(help="Of a results folder, this budget's; by default each trial's last finished one.")
    ] = None,
    plugin: Annotated[
        list[str] | None, typer.Option(help="A method of your own, module:Class, that a single policy may import.")
    ] = None,
) -> None:
    """Write policies as ONNX models, and check that their actions match."""
    from shiftlab.evaluation.export import export_onnx
    from shiftlab.evaluation.policy import load_policy

    place, plugins = Location.of(policy), list(plugin or [])
    look_in(Path.cwd())
    jobs = [(policy, out or Path("policy.onnx"))]
    if "sweep.json" in place.names():
        trials = _policies_in(place, arm, frames)
        plugins += [trial.settings.algorithm for trial in trials]  # a folder's plug-ins run as for `eval`
        if out and out.suffix == ".onnx":
            if len(trials) > 1:
                raise InputError(f"{place} holds {len(trials)} policies. Name a folder with --out, or one in trials/.")
            jobs = [(trials[0].budget_policy.uri, out)]
        else:
            folder = out or Path(place.uri if place.is_local else ".", "onnx")
            ending = f"-{trials[0].settings.frames}.onnx" if frames else ".onnx"
            jobs = [(trial.budget_policy.uri, folder / f"{trial.folder.name}{ending}") for trial in trials]
    elif arm or frames:
        raise InputError(f"--arm and --frames choose among the policies of a results folder, but {place} is none.")
    for source, file in jobs:
        difference = export_onnx(load_policy(source, plugins), file)
        say(f"Wrote {file}; its actions differ by at most {difference:.1e}")


def _policies_in(place: Location, arm: str | None, frames: str | None) -> list[Trial]:
    from shiftlab.settings.typed_input import read_value
    from shiftlab.sweep.rescoring import finished_trials

    finished = finished_trials(Sweep.read(place))
    if not (trials := [trial for trial in finished if arm in (None, trial.arm)]):
        raise InputError(f"--arm: {arm!r} has no policy. {nearest(arm, {trial.arm: None for trial in finished})}")
    if frames is None:
        return list({trial.folder: trial for trial in trials}.values())  # the largest budget comes last
    budget = read_value("--frames", int, frames)
    if not (chosen := [trial for trial in trials if budget in (trial.settings.frames, trial.final_frames)]):
        budgets = ", ".join(f"{each:,}" for each in sorted({trial.final_frames for trial in trials}))
        raise InputError(f"--frames: no policy has {budget:,}. The finished budgets are {budgets}.")
    return chosen


def doctor() -> None:
    """Check rendering, GPU, Procgen, data and disk, and give the fix for each failure."""
    from shiftlab.tools.doctor import examine

    findings = list(examine())
    for finding in findings:
        say(f"{finding.state:<5} {finding.name}: {finding.detail}")
        if finding.fix:
            say(f"      Fix: {finding.fix}")
    raise typer.Exit(int(any(finding.state == "FAIL" for finding in findings)))
