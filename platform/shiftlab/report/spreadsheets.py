"""The CSV files."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from shiftlab.report.benchmark import departures_of_test
from shiftlab.report.comparison import Comparison
from shiftlab.report.contenders import failed_seeds
from shiftlab.report.results import Group
from shiftlab.report.statistics import Estimate
from shiftlab.report.tables import verdict
from shiftlab.store.records import Cell


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def _frame(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    safe = [{key: _as_text(value) for key, value in row.items()} for row in rows]
    names = list(dict.fromkeys([*columns, *(key for row in rows for key in row)]))
    return pd.DataFrame(safe, columns=names, dtype=object)  # object, so that 3 beside a blank stays 3, not 3.0


def _cell(group: Group) -> Cell:
    # The column `frames` holds what was trained, which PPO rounds up from a grid's budget.
    return {key: value for key, value in group.cell.items() if key not in ("env", "frames")}


def _about(group: Group) -> dict[str, Any]:
    return {
        "arm": group.arm,
        "env": group.settings.env,
        "task": group.task,
        "protocol": group.protocol,
        "saw_target": group.saw_target,
        "also_had": "; ".join(group.settings.privileges),
        **_cell(group),
    }


def _interval(name: str, estimate: Estimate) -> dict[str, float]:
    return {f"{name}_mean": estimate.mean, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def episodes(comparison: Comparison) -> pd.DataFrame:
    rows, records = [], []
    for group in comparison.groups:
        for run in group.runs:
            about = {"trial": run.trial.folder.name, "seed": run.trial.seed, **_about(group)}
            for scores in (each for each in run.scores if comparison.shows(group, each.domain)):
                counters = {"frames": scores.frames, "updates": scores.updates, "stage": scores.stage}
                role = {"train": "train", group.settings.eval.validation: "validation"}.get(scores.domain, "test")
                domain = {"domain": scores.domain, "role": role, "data": scores.data}
                rows.append(about | counters | domain | {"random_return": run.random_mean})
                records.append(scores)
    table = _frame(rows, ["trial", "arm", "env", "seed", "frames", "updates", "domain", "episode", "return"])
    returns = [scores.returns for scores in records]
    counts = np.array(list(map(len, returns)), int)
    table = table.take(np.repeat(np.arange(len(rows)), counts))
    table["episode"] = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    table["return"] = np.concatenate([[], *returns])
    table["clip"] = pd.array(
        np.concatenate([[], *(each.clips or np.full(len(each.returns), np.nan) for each in records)]), "Int64"
    )
    for name in dict.fromkeys(name for scores in records for name in scores.info):
        table[f"info.{name}"] = np.concatenate([each.info.get(name, [np.nan] * len(each.returns)) for each in records])
    return table


def summary(comparison: Comparison) -> pd.DataFrame:
    rows = []
    for row in comparison.rows_of():
        group, normalized = row.group, row.normalized
        failed = failed_seeds(group)
        rows.append(
            _about(group)
            | {"domain": row.domain, "frames": group.frames, "n_seeds": len(row.runs)}
            | _interval("return", row.test)
            | _interval("train_return", row.train)
            | _interval("gap", row.gap)
            | _interval("kept", row.kept)
            | {
                "normalized_return_mean": normalized.mean() if row.runs and normalized is not None else np.nan,
                "random_return": row.random.mean,
                "learned": row.learned,
                "n_failed": failed,
                "n_unfinished": len(group.runs) - len(row.runs) - failed,
                "n_collapsed": len(group.collapsed),
                "chosen": comparison.featured.get(group, ""),
                "data": row.data,
                "n_episodes": group.episodes,
                "n_clips": row.clips,
                "changed_share": row.changed,
                "label": group.name,
                "benchmark_test": not departures_of_test(row) if row.runs and row.domain != "train" else None,
            }
            | {f"info.{name}_mean": row.info(name, row.domain).mean for name in row.info_names}
        )
    return _frame(rows, ["arm", "env", "domain", "n_seeds", "return_mean", "gap_mean", "gap_low", "gap_high"])


def differences(comparison: Comparison) -> pd.DataFrame:
    rows = [
        _about(each.row.group)
        | {"domain": each.row.domain, "baseline": each.baseline.group.method, "n_seeds": each.seeds}
        | _interval("difference", each.estimate)
        | {"p": each.p_value, "p_holm": each.holm_p_value, "supported": each.supported}
        | {"frames": each.row.group.frames, "baseline_frames": each.baseline.group.frames}
        | {"test": "paired" if each.paired else "welch", "verdict": verdict(each)}
        for each in comparison.differences
    ]
    return _frame(rows, ["arm", "env", "domain", "baseline"])


def diagnostics(comparison: Comparison) -> pd.DataFrame:
    rows = [
        {"trial": run.trial.folder.name, "seed": run.trial.seed, **_about(group), **row}
        for group in comparison.groups
        for run in group.runs
        for row in run.diagnostics
    ]
    return _frame(rows, ["trial", "arm", "env", "seed", "frames"])


def csv_files(comparison: Comparison) -> Iterator[tuple[str, bytes]]:
    for build in (episodes, summary, differences, diagnostics):
        yield f"{build.__name__}.csv", build(comparison).to_csv(index=False).encode()
