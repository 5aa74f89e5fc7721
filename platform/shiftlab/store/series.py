"""A trial's records as values against frames, which TensorBoard and W&B both show."""

from collections import defaultdict
from statistics import fmean

from shiftlab.store.records import Trial


def series(trial: Trial) -> dict[int, dict[str, float]]:
    """Frames to named values, in order of frames."""
    points: defaultdict[int, dict[str, float]] = defaultdict(dict)
    for row in trial.diagnostics():
        points[int(row["frames"])] |= {f"training/{name}": value for name, value in row.items() if name != "frames"}
    for scores in trial.all_scores():
        points[scores.frames][f"return/{scores.domain}"] = fmean(scores.returns)
    for values in points.values():
        if (train := values.get("return/train")) is not None:
            tests = {name[7:]: value for name, value in values.items() if name.startswith("return/")}
            values |= {f"gap/{domain}": train - value for domain, value in tests.items() if domain != "train"}
    return dict(sorted(points.items()))
