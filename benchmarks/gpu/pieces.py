"""Training with no Ray, in pieces that each end at a given time."""

import time
from pathlib import Path
from statistics import fmean

import torch

from benchmarks.timing import Row
from shiftlab.evaluation.episodes import play_domains
from shiftlab.evaluation.policy import Policy
from shiftlab.settings.schema import Settings
from shiftlab.training import Trainer

EPISODES_PER_LINE = 25


def train_a_piece(settings: Settings, file: Path, deadline: float) -> bool:
    """It goes on from `file`'s checkpoint. Returns whether the policy is finished, and saved as `file`."""
    checkpoint = file.with_suffix(".pt")
    if file.exists():
        return True
    with Trainer(settings) as trainer:
        agent, replay = trainer.agent, trainer.agent.replay
        assert replay
        if checkpoint.exists():
            saved = torch.load(checkpoint, map_location="cpu")
            replay.restore(saved["replay"])
            replay.restore_frames(replay.oldest, saved["frames"].numpy())
            agent.restore(saved["agent"])
            trainer.collector.restore(saved["lanes"])
        returns: list[float] = []
        for segment in trainer.steps():
            returns += segment.episode_returns.tolist() if segment else []
            if len(returns) >= EPISODES_PER_LINE:
                print(f"{file.stem}: {agent.frames:,} frames, return {fmean(returns):.0f}, {time.strftime('%X')}")
                returns.clear()
            if time.monotonic() > deadline:
                frames = torch.from_numpy(replay.read_frames(replay.oldest, replay.written))
                state = {"agent": agent.state(), "replay": replay.state(), "lanes": trainer.collector.state()}
                torch.save(state | {"frames": frames}, partial := file.with_suffix(".partial"))
                partial.replace(checkpoint)
                print(f"{file.stem} is at {agent.frames:,} of {settings.final_frames:,} frames.")
                return False
        file.write_bytes(Policy.of(agent).to_bytes())
    checkpoint.unlink(missing_ok=True)
    return True


def score(file: Path, device: torch.device) -> list[Row]:
    policy = Policy.from_bytes(file.read_bytes())
    policy.pipeline.to(device)
    settings = policy.settings
    played = play_domains(policy, ["train", "color_hard"], settings.eval.episodes)
    returns = {domain: f"{fmean(each.returns):.0f}" for domain, each in played}
    return [{"arm": file.stem, "frames": f"{settings.final_frames:,}", **returns, "colours": settings.data.colors}]
