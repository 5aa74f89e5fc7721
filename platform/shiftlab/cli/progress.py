"""Progress and time left: live during `run`, and from the records in `status`."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Self

from rich.live import Live
from rich.text import Text

from shiftlab.cli.terminal import console, duration, say
from shiftlab.store.records import Progress, Trial

Standing = Sequence[tuple[Trial, Progress]]
LOG_SECONDS = 30
MAX_LINES = 24


def running_in(standing: Standing) -> int:
    return sum(progress.state == "running" for _, progress in standing)


def frames_done(trial: Trial, progress: Progress) -> int:
    """A last stage's frames are counted only when it ends, so here they are spread over it."""
    return progress.frames + round(progress.last_stage * (trial.final_frames - progress.frames))


def seconds_left(standing: Standing, at_once: int) -> float | None:
    """Each arm at its own pace so far."""
    frames, seconds = Counter[str | None](), Counter[str | None]()
    for trial, progress in standing:
        for key in (trial.arm, None):
            frames[key] += frames_done(trial, progress)
            seconds[key] += round(progress.seconds)
    if not frames[None]:
        return None
    left = []
    for trial, progress in standing:
        if progress.state in ("waiting", "running"):
            key = trial.arm if frames[trial.arm] else None
            left.append((trial.final_frames - frames_done(trial, progress)) * seconds[key] / frames[key])
    return max([*left, sum(left) / max(at_once, 1)])


def summary_line(standing: Standing, at_once: int, active: bool = True) -> str:
    states = Counter(progress.state for _, progress in standing)
    share = sum(progress.frames for _, progress in standing) / max(sum(trial.final_frames for trial, _ in standing), 1)
    names = {"running": "running" if active else "stopped"}
    line = ", ".join(f"{count} {names.get(state, state)}" for state, count in sorted(states.items()))
    left = seconds_left(standing, at_once)
    return f"{line}; {share:.0%} of frames" + (f"; about {duration(left)} left" if left else "")


def trial_line(trial: Trial, progress: Progress) -> str:
    if progress.state == "failed":
        return f"FAILED {trial.label} at {progress.frames:,} frames: {progress.cause}"
    filled = 20 * progress.frames // trial.final_frames
    pace = f", {progress.frames / progress.seconds:,.0f} a second" if progress.seconds else ""
    if progress.last_stage:
        pace = f"; its last stage is {progress.last_stage:.0%} done"
    return f"[{'#' * filled:.<20}] {trial.label}: {progress.frames:,} of {trial.final_frames:,} frames{pace}"


class LiveDisplay:
    """Redraws itself in a terminal, and adds a line now and then in a log."""

    def __init__(self) -> None:
        self.live = Live(console=console(), transient=True, auto_refresh=False, redirect_stderr=False)
        self.standing: dict[str, tuple[Trial, Progress]] = {}
        self.logged = time.monotonic()
        self.at_once = 0  # the most so far, as a core seems idle between one trial and the next

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.live.stop()

    def say(self, message: str) -> None:
        self.live.console.print(message, soft_wrap=True)

    def before_training_here(self, uses_gpu: bool, renders: bool) -> None:
        from shiftlab.tools.doctor import idle_gpu_notices

        for notice in idle_gpu_notices(uses_gpu, renders):
            self.say(notice)

    def begin(self, trials: list[Trial]) -> None:
        self.standing = {trial.folder.uri: (trial, trial.progress()) for trial in trials}
        self.at_once = 0
        if self.live.console.is_terminal:
            self.live.update(Text("Starting trials..."))
            self.live.start(refresh=True)

    def update(self, trial: Trial, progress: Progress) -> None:
        self.standing[trial.folder.uri] = trial, progress
        standing = list(self.standing.values())
        self.at_once = max(self.at_once, running_in(standing))
        if progress.state != "running":
            done = f"done {trial.label} in {duration(progress.seconds)}"
            self.say(trial_line(trial, progress) if progress.state == "failed" else done)
        if self.live.is_started:
            lines = [trial_line(*pair) for pair in standing if pair[1].state == "running"][:MAX_LINES]
            self.live.update(Text("\n".join([*lines, summary_line(standing, self.at_once)])), refresh=True)
        elif time.monotonic() - self.logged > LOG_SECONDS:
            self.logged = time.monotonic()
            self.say(summary_line(standing, self.at_once))


def print_status(standing: Standing, driver: str | None) -> None:
    say(summary_line(standing, running_in(standing), active=driver is not None))
    for state in ("failed", "running"):
        lines = [trial_line(trial, progress) for trial, progress in standing if progress.state == state]
        for line in lines if state == "failed" else lines[:MAX_LINES]:
            say(line)
    if driver:
        say(f"Driven by {driver}.")
    elif any(progress.state != "done" for _, progress in standing):
        say("No driver is running. The same `shiftlab run` command goes on from here.")
