"""A trial as Tune sees it. Tune schedules and retries it; the trial resumes from its own folder."""

import gc
import socket
import traceback
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ray import tune

from shiftlab.errors import InputError
from shiftlab.rllib.ray_private import storage_of
from shiftlab.store.failures import cause_of, record_failure
from shiftlab.store.location import Location
from shiftlab.store.records import Trial

if TYPE_CHECKING:
    from shiftlab.sweep.trial_run import TrialRun


class SweepTrial(tune.Trainable):
    """Its config's `trial` holds the `place` of its folder, the `bundles` that it reserves, and any `donor`."""

    label = "starting"

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        return tune.PlacementGroupFactory(config["trial"]["bundles"])

    def setup(self, config: dict[str, Any]) -> None:
        self.run: TrialRun | None = None
        self.resumable = False
        self.label = self.trial_name

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """The next trial takes over this process, and saves the seconds that importing RLlib takes."""
        self.cleanup()
        self.setup(new_config)
        return True

    def __repr__(self) -> str:
        return self.label  # Ray's dashboard shows this

    def step(self) -> dict[str, Any]:
        from shiftlab.sweep.trial_run import TrialRun  # here, so that the driver need not import RLlib

        place = Location(self.config["trial"]["place"])
        trial = Trial.read(place)
        if trial is None:
            raise FileNotFoundError(f"The node {socket.gethostname()} cannot see {place}. All nodes must share it.")
        self.resumable = False  # an error can leave the state half-way through an update
        try:
            self.run = self.run or TrialRun(trial, self.config["buffer_pool"], storage_of(self), self._donor())
            progress = self.run.advance()
        except (FloatingPointError, InputError) as error:  # these would come again, so there is no retry
            progress = record_failure(trial, cause_of(error), traceback.format_exc())
            return {"done": True, "progress": asdict(progress), "saved_seconds": 0.0}
        self.resumable = progress.state == "running"
        return {
            "done": progress.state == "done",
            "timesteps_total": progress.frames,
            "progress": asdict(progress),
            "saved_seconds": self.run.saved_seconds,
            **self.run.metrics,
        }

    def _donor(self) -> Trial | None:
        place = self.config["trial"].get("donor")
        return Trial.read(Location(place)) if place else None

    def cleanup(self) -> None:
        if self.run:
            if self.resumable:
                self.run.save()
            self.run.algorithm.stop()
            self.run = None
            gc.collect()  # its replay is held by reference cycles
