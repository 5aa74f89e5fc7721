"""A report's episodes.csv as a results folder again. It has every return, but no settings, clips or diagnostics."""

import re
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path

from shiftlab.errors import InputError
from shiftlab.report.sheets import Line, read_sheet, require_columns
from shiftlab.settings.fields import Traits
from shiftlab.settings.schema import TARGET_PICTURES, Evaluation, Looks, Observation, Procgen, Settings
from shiftlab.settings.suite import suite_of, task_of
from shiftlab.settings.typed_input import FIELDS, SECTIONS
from shiftlab.store.location import Location
from shiftlab.store.records import Cell, Progress, Scores, Sweep, Trial

_NOT_OF_THE_CELL = ("env", "seed", "frames", "data")  # the column `data` describes a domain, and is no setting


def folder_from_episodes(file: Path, place: Location) -> Sweep:
    lines = read_sheet(file)
    require_columns(file, lines, ("arm", "env", "seed", "frames", "domain", "episode", "return"))
    known = (*FIELDS, *SECTIONS, "adapted_to")
    axes = [
        key for key in lines[0].cells if (key in known or key.startswith("options.")) and key not in _NOT_OF_THE_CELL
    ]
    by_trial = defaultdict(list)
    for line in lines:
        by_trial[tuple(map(line.text, ("arm", "env", "task", "seed", *axes)))].append(line)
    for number, own in enumerate(by_trial.values()):
        _save_trial(place / "trials" / f"{number:05d}", own, _cell(own[0], axes))
    arms = list(dict.fromkeys(line.required("arm") for line in lines))
    (sweep := Sweep(place, file.stem, file.stem, arms, arms[0], str(file.parent))).save()
    return sweep


def _cell(line: Line, axes: list[str]) -> Cell:
    def typed(text: str) -> str | int | float:
        if text.isdecimal():
            return int(text)
        return float(text) if text.replace(".", "", 1).isdecimal() else text

    return {key: typed(line.text(key)) for key in axes if line.text(key)}


def _settings(lines: list[Line], frames: int) -> Settings:
    """Those that the file tells of. With neither `sac` nor `ppo`, they say that the agent is not known."""
    first = lines[0]
    env, task = first.required("env"), first.text("task")
    looks = re.search(r"look (\d+) to (\d+)", task) or re.fullmatch(r"source:(\d+),target:(\d+)", first.text("looks"))
    needs = [TARGET_PICTURES] * (first.text("saw_target").lower() == "true" and not first.text("adapted_to"))
    needs += filter(None, first.text("also_had").split("; "))
    procgen = Procgen("hard" if ", hard," in task else "easy", "levels" if "levels protocol" in task else "looks")
    validation = next((line.text("domain") for line in lines if line.text("role") == "validation"), None)
    domains = dict.fromkeys(line.required("domain") for line in lines)
    settings = Settings(
        env,
        seed=int(first.number("seed")),
        frames=frames,
        observation=Observation(action_repeat=1),
        looks=Looks(*map(int, looks.groups())) if looks else None,
        procgen=procgen if env.startswith("procgen/") else None,
        eval=Evaluation(tuple(name for name in domains if name not in ("train", validation)), validation),
    )
    traits = Traits(needs=tuple(needs), return_range=suite_of(env).return_range(task_of(env), settings))
    return replace(settings, traits=traits)


def _save_trial(folder: Location, lines: list[Line], cell: Cell) -> None:
    by_score = defaultdict(list)
    for line in lines:
        by_score[int(line.number("frames")), line.required("domain"), int(line.number("protocol", 1))].append(line)
    last = max(frames for frames, _, _ in by_score)
    budgets = {int(line.number("frames")) for line in lines if line.text("stage") == "final"}
    is_finished = last in budgets or not lines[0].text("stage")
    settings, adapted_to = asdict(_settings(lines, last)), lines[0].text("adapted_to") or None
    earlier = {frames: frames for frames in budgets - {last}}
    Trial(folder, lines[0].required("arm"), cell, settings, last, {}, adapted_to, finished_budgets=earlier).save()
    trial = Trial.read(folder)
    assert trial
    trial.save_progress(Progress("done" if is_finished else "running", last))
    for (frames, domain, protocol), episodes in by_score.items():
        if len({line.number("episode") for line in episodes}) < len(episodes):
            raise InputError(f"{episodes[-1].origin} repeats an episode of {trial.label!r} in {domain}.")
        episodes.sort(key=lambda line: line.number("episode"))
        first, is_final = episodes[0], frames in budgets or (is_finished and frames == last)
        scores = Scores(
            *(domain, first.text("data"), frames, int(first.number("updates", 0))),
            returns=[line.number("return") for line in episodes],
            clips=[int(line.number("clip")) for line in episodes if line.text("clip")],
            stage="final" if is_final else "curve",
            protocol=protocol,
            info={key[5:]: [line.number(key) for line in episodes] for key in _info_columns(first)},
        )
        trial.save_scores(scores)
        if first.text("random_return"):
            replace(trial, protocol=protocol).save_random_returns([first.number("random_return")])


def _info_columns(line: Line) -> list[str]:
    return [key for key in line.cells if key.startswith("info.") and line.text(key)]
