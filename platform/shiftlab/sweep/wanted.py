"""What every saved policy is to be scored on, so that all seeds and budgets of a method have the same episodes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from shiftlab.store.content import paths_in
from shiftlab.store.location import Location
from shiftlab.store.records import Trial
from shiftlab.sweep.preflight import check_trials
from shiftlab.sweep.register import method_key, refuse_changed_data


@dataclass(frozen=True)
class Wanted:
    trial: Trial  # at one budget
    domains: tuple[str, ...]
    episodes: int

    def missing(self) -> list[str]:
        return self.trial.missing_scores(self.domains, self.episodes)[0]

    def can_be_added_to(self) -> bool:
        """It has a finished policy, and lacks scores or its random floor."""
        if self.trial.progress().state != "done" or not self.trial.has_policy():
            return False
        return bool(self.missing()) or self.trial.lacks_random_floor(self.episodes)


def wanted_scores(
    asked: Iterable[tuple[Trial, Sequence[str]]], episodes: int, say: Callable[[str], None]
) -> list[Wanted]:
    """Each method gets the domains asked for, and every domain and episode that one of its policies ever had."""
    methods = defaultdict(list)
    for trial, domains in asked:
        methods[method_key(trial)].append((trial, domains))
    found, gone = [], set()
    for members in methods.values():
        finals = [scores for trial, _ in members for scores in trial.every_score() if scores.stage == "final"]
        names = dict.fromkeys([*(name for _, domains in members for name in domains), *(s.domain for s in finals)])
        gone |= {name for name in names if not all(Path(path).exists() for path in paths_in(name))}
        most = max([episodes, *(t.settings.eval.episodes for t, _ in members), *(len(s.returns) for s in finals)])
        kept = tuple(name for name in names if name not in gone)
        found += [Wanted(budget, kept, most) for trial, _ in members for budget in trial.budgets()]
    for name in sorted(gone):
        say(f"The files of {name} are gone. Its scores stay, but it gets no new ones.")
    return found


def check_wanted(wanted: Sequence[Wanted], planned: Collection[Location] = ()) -> None:
    """New scores must be possible, and must rest on the same data as those that they will be pooled with.

    The trials in the folders `planned` have had their own domains checked already.
    """
    missing = [(each.trial, each.missing()) for each in wanted]
    to_score: defaultdict[str, set[str]] = defaultdict(set)
    for trial, domains in missing:
        to_score[method_key(trial)].update(domains)
    for trial, _ in missing:
        if names := to_score[method_key(trial)]:
            refuse_changed_data(trial, trial.settings, sorted(names))
    checked = {trial.folder: trial.settings.scored_domains for trial, _ in missing if trial.folder in planned}
    check_trials((trial.settings, names) for trial, names in missing if set(names) - set(checked.get(trial.folder, ())))
