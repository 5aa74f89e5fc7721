"""Running trials through Ray Tune."""

import logging
import os
import pickle
import signal
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from shiftlab.rllib.ray_private import session_folder
from shiftlab.rllib.target_buffer import BufferPool
from shiftlab.store.failures import cause_of, record_failure
from shiftlab.store.location import Location
from shiftlab.store.records import Progress, Sweep, Trial
from shiftlab.sweep.capacity import bundles
from shiftlab.sweep.trainable import SweepTrial

RETRIES = 2  # in a row, with no new checkpoint between them
OnProgress = Callable[[Trial, Progress], None]

_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # they would log rows twice after a resume; tensorboard.py does not
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # Tune's own state is never restored
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1000000",
    "RAY_AIR_NEW_OUTPUT": "0",
}


class _Watcher(tune.Callback):
    def __init__(self, trials: dict[str, Trial], pool: Any, on_progress: OnProgress) -> None:
        self.trials, self.pool, self.on_progress = trials, pool, on_progress
        self.saved_seconds: dict[str, float] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, for a restore that is never used

    def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict[str, Any], **_: Any) -> None:
        place = trial.config["trial"]["place"]
        if result["saved_seconds"] > self.saved_seconds.setdefault(place, result["saved_seconds"]):
            self.saved_seconds[place] = result["saved_seconds"]
            trial.max_failures = trial.num_failures + RETRIES  # on spot machines, a trial may be killed many times
        self.on_progress(self.trials[place], Progress(**result["progress"]))

    def on_trial_complete(self, iteration: int, trials: list, trial: Any, **_: Any) -> None:
        if self.pool:
            self.pool.release.remote(trial.config["trial"]["place"])

    def on_trial_error(self, iteration: int, trials: list, trial: Any, **_: Any) -> None:
        self.on_trial_complete(iteration, trials, trial)
        ours, error = self.trials[trial.config["trial"]["place"]], _last_error(trial)
        cause = "Its process died: killed, crashed, or out of memory."
        if isinstance(error, ray.exceptions.RayTaskError):
            cause = cause_of(error.cause)
        self.on_progress(ours, record_failure(ours, cause, str(error or cause)))


def _last_error(trial: Any) -> Exception | None:
    """From the driver's own copy. `get_pickled_error` reads storage, where Tune puts it only later."""
    file = trial.pickled_error_file
    return pickle.loads(Path(file).read_bytes()) if file else None


def _shown_settings(by_place: dict[str, Trial]) -> dict[str, Any]:
    """Each trial's arm and settings as its config, for Tune to show. The trial itself reads its folder."""
    shown = {place: {"arm": trial.arm, **trial.raw_settings} for place, trial in by_place.items()}

    def lookup(key: str) -> Any:
        return tune.sample_from(lambda config: shown[config["trial"]["place"]].get(key))

    return {key: lookup(key) for key in next(iter(shown.values())) if key != "traits"}


def run_trials(
    sweep: Sweep,
    trials: list[Trial],
    donors: dict[str, Trial],
    at_once: int | None,
    reuse: bool,
    on_progress: OnProgress,
) -> None:
    """Returns when all have ended or, after SIGINT, when the running ones have saved a checkpoint.

    With no `at_once`, which is for clusters, Ray packs trials by their memory as well.
    """
    by_place = {trial.folder.uri: trial for trial in trials}
    pool_name = f"buffers-{uuid.uuid4().hex}" if any(trial.settings.sees_target for trial in trials) else None
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    pool = pool_name and BufferPool.options(name=pool_name, scheduling_strategy=here).remote()  # type: ignore[attr-defined]
    requests: list[dict[str, Any]] = [
        {"place": place, "bundles": bundles(t.settings, not at_once)} for place, t in by_place.items()
    ]
    for request in requests:
        donor = donors.get(request["place"])
        request["donor"] = donor.folder.uri if donor else None
    labels = {place: trial.label for place, trial in by_place.items()}

    os.environ.update(_TUNE_SETTINGS)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # failures are reported with their causes
    # Tune insists on storage that every node sees. On one machine that can be Ray's own scratch folder.
    home = Location.of(session_folder()) if at_once else sweep.folder
    filesystem, storage = (None, home.uri) if home.is_local else home.in_bucket()
    tuner = tune.Tuner(
        SweepTrial,
        param_space={"trial": tune.grid_search(requests), "buffer_pool": pool_name, **_shown_settings(by_place)},
        tune_config=tune.TuneConfig(
            reuse_actors=reuse,
            max_concurrent_trials=at_once,
            trial_name_creator=lambda trial: labels[trial.config["trial"]["place"]],
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name=".tune",
            storage_path=storage,
            storage_filesystem=filesystem,
            failure_config=tune.FailureConfig(max_failures=RETRIES),
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            callbacks=[_Watcher(by_place, pool, on_progress)],
            verbose=0,
        ),
    )
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        tuner.fit()
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        (home / ".tune").delete()
