"""Finding each contender's best cell with less training than its whole grid would take.

The search is an ordinary sweep in the subfolder `search`, on seeds of its own and with no test domain. Every choice
follows from its records, so the same command makes the same choices again after a kill.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from statistics import fmean

from shiftlab.errors import InputError
from shiftlab.report.contenders import is_tuning
from shiftlab.settings.typed_input import read_value
from shiftlab.store.location import Location
from shiftlab.store.records import Sweep, Trial, cell_label
from shiftlab.store.searches import SEARCH_FOLDER, SearchedCell, save_search
from shiftlab.sweep.drawing import OptunaSampler, Point, RandomSampler, Sampler, as_axis, choices_at
from shiftlab.sweep.grid import Plan, PlannedTrial, axes_of, with_choices
from shiftlab.sweep.search_spec import Range, Search

OPTUNA_BATCH = 4  # cells that train between two of its looks at the results; the same on every machine
DRAWS_PER_CELL = 50  # at most, since a draw can be impossible, or a cell that was drawn before

# It yields cells with the frames to train them to, and is sent their scores: None where a seed failed.
Rounds = Generator[tuple[list[PlannedTrial], int], list[float | None], None]


@dataclass
class Contest:
    """The cells of one contender on one task, which differ only in tuning."""

    plan: Plan
    search: Search
    trials: list[PlannedTrial]  # as the grid has them, with the spec's seeds

    def __post_init__(self) -> None:
        first = self.trials[0]
        self.confirming_seeds = tuple(dict.fromkeys(trial.settings.seed for trial in self.trials))
        self.seeds = self.search.seeds_beside(self.confirming_seeds)
        self.cells = [trial for trial in self.trials if trial.settings.seed == first.settings.seed]
        self.domain = first.settings.eval.validation or "train"
        axes = axes_of(self.plan.spec, first.arm)
        self.axes = {
            key: axis for key, axis in axes.items() if is_tuning(key) and any(key in t.cell for t in self.cells)
        }
        if untuned := [key for key, axis in axes.items() if isinstance(axis, Range) and not is_tuning(key)]:
            raise InputError(f"grid.{untuned[0]}: is no tuning, so a search cannot draw it. List its values.")
        has_range = any(isinstance(axis, Range) for axis in self.axes.values())
        self.draws = self.search.draws and (has_range or len(self.cells) > self.search.cells)
        self.size = self.search.cells if self.draws else len(self.cells)
        self.schedule = self.search.rounds(self.size, first.settings.frames)
        self.reached: dict[str, tuple[PlannedTrial, int, float | None]] = {}  # by cell: its last round
        self.first_scores: dict[str, float | None] = {}
        self.winner: PlannedTrial | None = None

    @property
    def frames(self) -> int:
        """Of the whole search, over all its seeds."""
        starts = [0, *(frames for _, frames in self.schedule)]
        added = [count * (frames - start) for (count, frames), start in zip(self.schedule, starts, strict=False)]
        return sum(added) * len(self.seeds)

    def rounds(self) -> Rounds:
        (_, first_frames), *later = self.schedule
        if self.draws:
            yield from self._drawn_rounds(first_frames)
        else:
            yield from self._round(self.cells, first_frames)
        self.first_scores = {label: score for label, (_, _, score) in self.reached.items()}
        last_frames = first_frames
        for count, frames in later:
            yield from self._round(self._best(last_frames)[:count], frames)
            last_frames = frames
        self.winner = next(iter(self._best(last_frames)), None)

    def _round(self, cells: list[PlannedTrial], frames: int) -> Rounds:
        scores = yield cells, frames
        self.reached |= {
            cell_label(cell.cell): (cell, frames, score) for cell, score in zip(cells, scores, strict=True)
        }

    def _best(self, frames: int) -> list[PlannedTrial]:
        """Of those that have reached these frames with no failed seed, best first."""
        scored = [(score, cell) for cell, at, score in self.reached.values() if at == frames and score is not None]
        return [cell for _, cell in sorted(scored, key=lambda pair: -pair[0])]

    def _drawn_rounds(self, frames: int) -> Rounds:
        axes = {key: as_axis(axis, self._typed_ends(key, axis)) for key, axis in self.axes.items()}
        by_optuna = "optuna" in self.search.method
        sampler: Sampler = OptunaSampler(axes) if by_optuna else RandomSampler(axes)
        draws = (sampler.ask() for _ in range(DRAWS_PER_CELL * self.size))
        while wanted := min(self.size - len(self.reached), OPTUNA_BATCH if by_optuna else self.size):
            batch: dict[str, tuple[Point, PlannedTrial]] = {}
            for point in draws:
                try:
                    cell = with_choices(self.cells[0], choices_at(point, axes), self.plan.spec.folder)
                except InputError:  # such as r1 ≥ r2
                    sampler.tell(point, None)
                    continue
                label = cell_label(cell.cell)
                if label in self.reached or label in batch:
                    sampler.tell(point, self.reached[label][2] if label in self.reached else None)
                    continue
                batch[label] = point, cell
                if len(batch) == wanted:
                    break
            if not batch:
                return
            yield from self._round([cell for _, cell in batch.values()], frames)
            for label, (point, _) in batch.items():
                sampler.tell(point, self.reached[label][2])

    def _typed_ends(self, key: str, axis: object) -> list[float]:
        """A range's ends as whole numbers if its setting takes those, and otherwise as floats."""
        if not isinstance(axis, Range):
            return []
        kind = int if isinstance(next(cell.cell[key] for cell in self.cells if key in cell.cell), int) else float
        return [read_value(key, kind, end) for end in (axis.low, axis.high)]

    def trials_of(self, cell: PlannedTrial, frames: int) -> list[PlannedTrial]:
        unseen = replace(cell.settings.eval, domains=(), curve_episodes=0)  # so no test domain can decide
        return [replace(cell, settings=replace(cell.settings, seed=s, frames=frames, eval=unseen)) for s in self.seeds]

    def confirming_trials(self) -> list[PlannedTrial]:
        winner = self.winner
        seeds = self.confirming_seeds
        return [replace(winner, settings=replace(winner.settings, seed=seed)) for seed in seeds] if winner else []

    def record(self) -> list[SearchedCell]:
        return [
            SearchedCell(
                arm=cell.arm,
                cell=cell.cell,
                env=cell.settings.env,
                frames=frames,
                domain=self.domain,
                score=score,
                seeds=len(self.seeds),
                won=cell is self.winner,
                stopped=frames < cell.settings.frames,
                first_frames=self.schedule[0][1],
                first_score=self.first_scores[label],
            )
            for label, (cell, frames, score) in self.reached.items()
        ]


def contests_in(plan: Plan) -> tuple[list[Contest], list[PlannedTrial]]:
    """And the trials with nothing to tune, such as baselines, which always get their whole budget."""
    assert plan.spec.search
    by_contender = defaultdict(list)
    for trial in plan.trials:
        fixed = {key: value for key, value in trial.cell.items() if not is_tuning(key)}
        by_contender[trial.arm, cell_label(fixed)].append(trial)
    contests, untuned = [], []
    for trials in by_contender.values():
        if len({cell_label(trial.cell) for trial in trials}) > 1:
            contests.append(Contest(plan, plan.spec.search, trials))
        else:
            untuned += trials
    if not contests:
        raise InputError("search: there is nothing to choose among. Give an arm a grid over settings to tune.")
    return contests, untuned


def run_search(plan: Plan, place: Location, run: Callable[[Plan, Location], set[str]]) -> Plan | None:
    """Returns the plan that confirms the winners, or None if the user stopped it. All contests advance together."""
    contests, untuned = contests_in(plan)
    running = [(contest, contest.rounds()) for contest in contests]
    requests = [next(rounds, None) for _, rounds in running]
    while any(requests):
        asked = [
            [contest.trials_of(cell, request[1]) for cell in request[0]] if request else []
            for (contest, _), request in zip(running, requests, strict=True)
        ]
        trials = [trial for cells in asked for seeds in cells for trial in seeds]
        if trials and run(replace(plan, trials=trials), place / SEARCH_FOLDER) - {"done", "failed"}:
            return None
        saved = {(trial.method, trial.seed): trial for trial in Sweep.read(place / SEARCH_FOLDER).trials()}
        for index, ((contest, rounds), cells) in enumerate(zip(running, asked, strict=True)):
            if requests[index]:
                requests[index] = _send(rounds, [_score(seeds, contest.domain, saved) for seeds in cells])
    save_search(place, [cell for contest in contests for cell in contest.record()])
    chosen = [*untuned, *itertools.chain.from_iterable(contest.confirming_trials() for contest in contests)]
    if not chosen:
        raise InputError(f"search: every cell failed. `shiftlab status {place / SEARCH_FOLDER}` gives the causes.")
    return replace(plan, trials=sorted(chosen, key=lambda trial: plan.arms.index(trial.arm)))


def _send(rounds: Rounds, scores: list[float | None]) -> tuple[list[PlannedTrial], int] | None:
    try:
        return rounds.send(scores)
    except StopIteration:
        return None


def _score(seeds: list[PlannedTrial], domain: str, saved: dict[tuple[str, int], Trial]) -> float | None:
    """A cell's mean over all its seeds. With one of them failed it has none, so it cannot win on its survivors."""
    means = []
    for planned in seeds:
        trial = saved[f"{planned.arm} {cell_label(planned.cell)}", planned.settings.seed]
        scores = trial.scores(planned.settings.final_frames, domain)
        if scores is None:
            return None
        means.append(fmean(scores.returns[: planned.settings.eval.episodes]))
    return fmean(means)
