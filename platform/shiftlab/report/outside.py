"""Scores from elsewhere: published ones, and a user's own rows. They are shown beside the results, and never tested."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from math import isnan, nan
from pathlib import Path
from statistics import fmean, stdev

from shiftlab.errors import InputError
from shiftlab.report.sheets import Line, read_sheet, require_columns
from shiftlab.settings.typed_input import spelled

MAX_METHODS = 200


@dataclass(frozen=True)
class OutsideScore:
    arm: str
    env: str
    domain: str
    mean: float
    deviation: float  # over seeds; NaN where it was not given
    seeds: int  # 0 likewise
    source: str

    def fits(self, env: str, domain: str) -> bool:
        return (spelled(self.env), spelled(self.domain)) == (spelled(env), spelled(domain))


@dataclass(frozen=True)
class Outside:
    own: tuple[OutsideScore, ...] = ()
    published: tuple[OutsideScore, ...] = ()


def read_outside(files: Sequence[Path], published: bool) -> Outside:
    own = [score for file in files for score in read_scores(file)]
    seen = set()
    for score in own:
        if (key := (score.arm, score.source, spelled(score.env), spelled(score.domain))) in seen:
            raise InputError(f"--with: {score.arm!r} has two rows for {score.env} in {score.domain}. Keep one.")
        seen.add(key)
    if len({key[:2] for key in seen}) > MAX_METHODS:
        raise InputError(f"--with: the files hold more than {MAX_METHODS} methods.")
    shipped = Path(str(resources.files("shiftlab.report") / "published.csv"))
    return Outside(tuple(own), tuple(read_scores(shipped)) if published else ())


def read_scores(file: Path) -> list[OutsideScore]:
    lines = read_sheet(file)
    if "episode" in lines[0].cells:
        return _from_episodes(file, lines)
    require_columns(file, lines, ("arm", "env", "domain", "return_mean"))
    return [_score(line, file) for line in lines]


def _score(line: Line, file: Path) -> OutsideScore:
    deviation, seeds = line.number("return_std", nan), line.number("n_seeds", 0)
    if seeds < 0 or seeds % 1 or (not isnan(deviation) and deviation < 0):
        raise InputError(f"{line.origin}: n_seeds should be a count, and return_std should not be negative.")
    names = map(line.required, ("arm", "env", "domain"))
    return OutsideScore(*names, line.number("return_mean"), deviation, int(seeds), line.text("source") or file.name)  # type: ignore[call-arg, arg-type]


def _from_episodes(file: Path, lines: list[Line]) -> list[OutsideScore]:
    """A report's episodes.csv: each seed's mean at the last frames that it has."""
    require_columns(file, lines, ("arm", "env", "domain", "seed", "frames", "return"))
    returns: defaultdict[tuple[str, ...], dict] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for line in lines:
        arm, env, domain, seed = map(line.required, ("arm", "env", "domain", "seed"))
        returns[arm, env, domain][seed, line.text("trial")][line.number("frames")].append(line.number("return"))
    scores = []
    for (arm, env, domain), trials in returns.items():
        if len({seed for seed, _ in trials}) < len(trials):
            raise InputError(f"{file} has several cells or looks for {arm!r}. Report it alone: shiftlab report {file}")
        means = [fmean(by_frames[max(by_frames)]) for by_frames in trials.values()]
        deviation = stdev(means) if len(means) > 1 else nan
        scores.append(OutsideScore(arm, env, domain, fmean(means), deviation, len(means), file.name))
    return scores
