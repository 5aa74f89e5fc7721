"""Where a trial's W&B run goes, and what has been sent to it."""

import hashlib
import os
import uuid
from dataclasses import replace
from functools import cache
from pathlib import Path

from shiftlab.errors import InputError, require_extra
from shiftlab.settings.schema import Wandb
from shiftlab.store.records import Trial


def destination(asked: Wandb) -> Wandb:
    """The spec's settings, with the mode that sends least: `wandb.init(mode=)` would override the user's own."""
    if not asked.project or asked.mode == "disabled":
        return replace(asked, mode="disabled")
    own_mode = _own_mode(os.environ.get("WANDB_MODE"), os.environ.get("WANDB_CONFIG_DIR"), Path.cwd())
    if own_mode == "disabled":
        return replace(asked, mode="disabled")
    return replace(asked, mode="offline") if own_mode in ("offline", "dryrun") else asked


@cache
def _own_mode(variable: str | None, config_folder: str | None, working_folder: Path) -> str:
    """As W&B reads it: from WANDB_MODE, or else from the files that `wandb offline` and `wandb disabled` write."""
    require_extra("wandb", "wandb")
    import wandb

    file = Path(config_folder or "~/.config/wandb", "settings").expanduser()
    settings = wandb.Settings(settings_system=str(file), root_dir=str(working_folder), silent=True)
    settings.update_from_system_settings()
    if variable is not None:
        try:
            settings.update_from_env_vars({"WANDB_MODE": variable})
        except ValueError:
            raise InputError(f"WANDB_MODE: {variable!r} should be online, offline or disabled.") from None
    return settings.mode


class Ledger:
    """The values that one destination has of a trial. It lies beside the trial, so a resume sends nothing twice."""

    def __init__(self, trial: Trial) -> None:
        self.destination = destination(trial.settings.wandb)
        name = f"{self.destination.mode} {self.destination.entity} {self.destination.project}"
        self.file = trial.folder / f"wandb-{hashlib.sha256(name.encode()).hexdigest()[:8]}.json"
        record = self.file.read_json() or {}
        self.run_id: str = record.pop("run_id", trial.id)
        self.sent: dict[str, float] = record

    def save(self) -> None:
        self.file.write_json({"run_id": self.run_id, **self.sent})

    def start_new_run(self) -> None:
        """W&B never takes a deleted run's id again."""
        self.run_id, self.sent = uuid.uuid4().hex[:16], {}
        self.save()
