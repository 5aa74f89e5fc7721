"""A trial's records as values against frames, which TensorBoard and W&B both show."""

from collections import defaultdict
from statistics import fmean

from shiftlab.store.records import PROTOCOL, Trial


def series(trial: Trial) -> dict[int, dict[str, float]]:
    """Frames to named values, in order of frames."""
    points: defaultdict[int, dict[str, float]] = defaultdict(dict)
    for row in (trial.extended or trial).diagnostics():
        points[int(row["frames"])] |= {f"training/{name}": value for name, value in row.items() if name != "frames"}
    scored: defaultdict[tuple[int, int], dict[str, list[float]]] = defaultdict(dict)
    for scores in trial.every_score():
        scored[scores.frames, scores.protocol][scores.domain] = scores.returns
    for (frames, protocol), returns in scored.items():
        mark = "" if protocol == PROTOCOL else f"_protocol_{protocol}"
        paired = min(map(len, returns.values()))
        means = {domain: fmean(episodes[:paired]) for domain, episodes in returns.items()}
        for domain, mean in means.items():
            points[frames][f"return{mark}/{domain}"] = mean
            if domain != "train" and "train" in means:
                points[frames][f"gap{mark}/{domain}"] = means["train"] - mean
    return dict(sorted(points.items()))
