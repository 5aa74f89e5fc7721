"""The report folder: index.html, which needs no other file, and the CSV, LaTeX and vector files beside it."""

import base64
import io
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from PIL import Image

from shiftlab.report import benchmark, curves, figures, heatmaps, inspections, notes, tables
from shiftlab.report.comparison import Comparison
from shiftlab.report.contenders import failed_seeds
from shiftlab.report.latex import latex_document, latex_figure, latex_tables
from shiftlab.report.main_table import main_tables
from shiftlab.report.plotting import house_style, rendered
from shiftlab.report.spreadsheets import csv_files
from shiftlab.report.strength import strength_table
from shiftlab.settings.departures import departures, shown
from shiftlab.settings.schema import flatten
from shiftlab.store.inspections import EPISODES
from shiftlab.store.location import Location
from shiftlab.store.media import read_clip
from shiftlab.store.names import folder_name
from shiftlab.store.records import file_name

MAX_FIGURE_TASKS = 20
MAX_CLIP_BYTES = 40 * 2**20
_PER_TASK = {
    "ranking": figures.ranking_figure,
    "search": heatmaps.search_figure,
    "strength": curves.strength_figure,
    "sensitivity": curves.sensitivity_figure,
    "distance": curves.distance_figure,
    "features": figures.feature_figure,
    "diagnostics": curves.diagnostics_figure,
}
_KINDS = (*_PER_TASK, "learning", "profile", "radii", "saliency", "frequencies")
CURVES = (
    "Learning curves, as means over seeds. Bands are 95% t intervals, and are drawn for up to five methods. Training "
    "episodes include the actions' exploration noise, and scored ones do not."
)


@dataclass(frozen=True)
class Picture:
    caption: str
    uri: str


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def write_report(comparison: Comparison, place: Location) -> None:
    files = dict(csv_files(comparison))
    everything = tables.all_tables(comparison)
    main = main_tables(comparison)
    files["tables.tex"] = latex_tables(everything).encode()
    files["standalone.tex"] = latex_document([*main.values(), *everything]).encode()
    files["main-table.tex"] = latex_tables(list(main.values())).encode()
    for domain, table in main.items():
        files[f"main-tables/{folder_name(domain.replace(':', '_'))}.tex"] = latex_tables([table]).encode()
    found = {task: inspections.read_inspections(comparison, task) for task in list(comparison.tasks)[:MAX_FIGURE_TASKS]}
    drawn: defaultdict[str, list[Picture]] = defaultdict(list)

    def keep(kind: str, caption: str, figure: Figure | None) -> None:
        if figure is not None:
            stem = f"figures/{file_name(f'{kind} {caption}', caption) if caption else kind}"
            files.update({f"{stem}.{suffix}": rendered(figure, suffix) for suffix in ("svg", "pdf")})
            drawn[kind].append(Picture(caption, _data_uri("svg+xml", files[f"{stem}.svg"])))

    with house_style():
        keep("learning", "", curves.learning_figure(comparison))
        keep("profile", "Performance profiles", figures.profile_figure(comparison))
        for task in list(comparison.tasks)[:MAX_FIGURE_TASKS]:
            for kind, draw in _PER_TASK.items():
                keep(kind, task, draw(comparison, task))
            for domain, figure in heatmaps.radius_figures(comparison, task):
                keep("radii", f"{task}, {domain}", figure)
            keep("saliency", task, inspections.saliency_figure(comparison, found[task]))
            keep("frequencies", task, inspections.frequency_figure(comparison, found[task]))
    if drawn["learning"]:
        files["main-figure.tex"] = latex_figure("figures/learning.pdf", CURVES).encode()
    inspected = {row: inspection for by_row in found.values() for row, inspection in by_row.items()}

    environment = Environment(
        loader=PackageLoader("shiftlab.report", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    files["index.html"] = (
        environment.get_template("index.html.jinja")
        .render(
            comparison=comparison,
            findings=tables.findings(comparison),
            main=list(main.values()),
            strengths=strength_table(comparison),
            attention=inspections.saliency_table(comparison, inspected),
            episodes=_episodes(comparison, inspected),
            any_failed=any(map(failed_seeds, comparison.groups)),
            curves_note=CURVES,
            gaps=everything[: len(comparison.tasks)],
            differences=tables.difference_table(comparison),
            search=tables.search_table(comparison),
            measures=tables.info_table(comparison),
            aggregates=tables.aggregate_table(comparison),
            troubles=tables.trouble_table(comparison),
            figures=drawn,
            looks=_looks(comparison),
            arms=_arms(comparison),
            machines=_machines(comparison),
            saw_target=notes.SAW_TARGET,
            limits={"tasks": MAX_FIGURE_TASKS, "lines": figures.MAX_LINES, "panels": figures.MAX_PANELS},
        )
        .encode()
    )
    for stale in {f"figures/{name}" for name in (place / "figures").names()} - files.keys():
        if stale.removeprefix("figures/").startswith(_KINDS):
            (place / stale).delete()
    for stale in {f"main-tables/{name}" for name in (place / "main-tables").names()} - files.keys():
        if (content := (place / stale).read()) and content.startswith(latex_tables([]).encode()):
            (place / stale).delete()
    for name, content in files.items():
        (place / name).write(content)


def _looks(comparison: Comparison) -> list[dict[str, Any]]:
    """Per task, a still of each domain, and the first seed's first episode there for the leading methods."""
    found, room = [], MAX_CLIP_BYTES
    for task in comparison.tasks:
        stills, clips = {}, defaultdict(dict)  # type: dict[str, str], defaultdict[str, dict[str, Picture]]
        for group in figures.leading_groups(comparison, task, 4):
            for row in comparison.rows[group].values():
                if not row.runs or not (clip := row.runs[0].trial.read_clip(row.domain)):
                    continue
                if row.column not in stills:
                    first = Image.open(io.BytesIO(clip))  # any mask stands below the square picture
                    first.crop((0, 0, first.width, first.width)).save(still := io.BytesIO(), "PNG")
                    stills[row.column] = _data_uri("png", still.getvalue())
                if (room := room - len(clip)) > 0:
                    caption = f"return {row.runs[0].final[row.domain].returns[0]:.4g}"
                    clips[comparison.label(group)][row.column] = Picture(caption, _data_uri("webp", clip))
        if stills:
            found.append({"task": task, "stills": stills, "clips": clips})
    return found


def _episodes(comparison: Comparison, found: inspections.Found) -> dict[str, list[Picture]]:
    """The best, the median and the worst episode, for as many rows as the page has room for."""
    clips, room = defaultdict(list), MAX_CLIP_BYTES
    for row, inspection in found.items():
        for name, total in zip(EPISODES, inspection.returns, strict=True):
            clip = read_clip(row.group.finished[0].trial.media(row.domain, f".{name}.webp")) if room > 0 else None
            if clip:
                room -= len(clip)
                title = f"{row.group.task}: {comparison.label(row.group)} in {row.column}"
                clips[title].append(Picture(f"{name}, return {total:.4g}", _data_uri("webp", clip)))
    return clips


def _arms(comparison: Comparison) -> list[dict[str, Any]]:
    """Per arm, its departures, and every value that each setting takes in it, beside the paper's where they differ."""
    arms = []
    for arm in comparison.arms:
        values, paper = defaultdict(dict), defaultdict(dict)  # type: defaultdict[str, dict], defaultdict[str, dict]
        groups = [group for group in comparison.groups if group.arm == arm]
        if not groups[0].settings.describes_agent:
            continue
        for group in groups:
            data = {f"{name} data": text for name, text in group.runs[0].trial.training_data.items()}
            for key, value in (flatten(asdict(group.settings)) | data).items():
                if value is not None and key != "seed":
                    values[key][shown(value)] = None
            for key, (_, theirs) in departures(group.settings).items():
                paper[key][shown(theirs)] = None
        rows = [(key, " | ".join(values[key]), " | ".join(paper.get(key, ()))) for key in values]
        scored = [row for group in groups for row in comparison.rows[group].values()]
        arms.append(
            {
                "name": groups[0].name,
                "departures": len(paper),
                "settings": sorted(rows, key=lambda row: not row[2]),
                "test": benchmark.note_on_test(comparison, scored),
                "agent": benchmark.note_on_agent(comparison, groups),
            }
        )
    return arms


def _machines(comparison: Comparison) -> dict[str, int]:
    counts: defaultdict[str, int] = defaultdict(int)
    for run in (run for group in comparison.groups for run in group.runs if run.progress.machine):
        machine = run.progress.machine
        versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
        counts[f"{machine['device']}, {machine['precision']}, {machine['threads']} thread(s); {versions}"] += 1
    return counts
