"""Results folders with made-up returns, for testing and timing reports."""

from dataclasses import asdict, replace

import numpy as np

from shiftlab.evaluation.scoring import animation
from shiftlab.store.location import Location
from shiftlab.store.records import Progress, Scores, Sweep, Trial, file_name
from support.training import settings_of


class Folder:
    def __init__(self, path, name="made-up"):
        self.sweep = Sweep(Location.of(path), name, name, [], "", str(path))
        self.clip = animation(np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8))

    def add(self, arm, returns, cell=None, state="done", first_seed=0, episodes=4, curve=1, **given):
        """`returns` maps each domain to one mean per seed. A random policy scores 100."""
        cell, spread = cell or {}, np.linspace(-5, 5, episodes)
        given.setdefault(
            "eval.domains", [name for name in returns if name not in ("train", given.get("eval.validation"))]
        )
        settings = settings_of(**{"frames": 8000, **given, **cell})
        self.sweep = replace(
            self.sweep, arms=[*dict.fromkeys([*self.sweep.arms, arm])], baseline=self.sweep.baseline or arm
        )
        self.sweep.save()
        for index in range(len(returns["train"])):
            seeded, frames = replace(settings, seed=first_seed + index), settings.final_frames
            place = self.sweep.folder / "trials" / file_name(arm, f"{arm} {cell} {seeded.seed} {settings.env}")
            trial = Trial(place, arm, cell, asdict(seeded), frames, {"train": "plain"})
            trial.save()
            reached = frames if state == "done" else frames // 2
            trial.save_progress(Progress(state, reached, reached // 8, 60.0, "out of memory" * (state == "failed")))
            trial.save_random_returns((100 + spread).tolist())
            for domain, means in returns.items():
                trial.media(domain, ".webp").write(self.clip)
                for point in range(1, curve + 1):
                    at = reached * point // curve
                    scores = Scores(domain, "", at, at // 8, (means[index] * at / frames + spread).tolist())
                    trial.save_scores(replace(scores, stage="final" if at == frames else "curve"))
        return self
