"""Kills a sweep again and again at seeded random moments, and compares its records with those of one left alone.

PYTHONPATH=tests .venv/bin/python scripts/fault_run.py [KILLS]
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from support.command import SHIFTLAB
from support.faults import FAULTS, records, run_with_faults

SPEC = """
eval: {episodes: 2, curve_episodes: 1}
checkpoint: {every_seconds: 0.3}
observation: {size: 16}
arms:
  svea+srm:
    {algorithm: svea, srm: true, frames: 30k, warmup_steps: 50, sac: {batch_size: 16, replay_size: 400}}
  wappo:
    {env: visual-cartpole, algorithm: wappo, frames: 300k, num_envs: 8, target: {size: 500, policy: current}}
"""


def main(kills: int) -> None:
    rng, hit = np.random.default_rng(0), Counter[str]()
    with tempfile.TemporaryDirectory() as name:
        (spec := Path(name, "spec.yaml")).write_text(SPEC)
        subprocess.run([SHIFTLAB, "run", spec, "--out", calm := Path(name, "calm")], check=True, capture_output=True)
        while hit.total() < kills:
            stormy = Path(name, f"after-{hit.total()}")
            rounds = -(-2 * (kills - hit.total()) // 3)  # a round can kill both trials
            faults = rng.choice(FAULTS, rounds, p=[0.6, 0.16, 0.08, 0.08, 0.08]).tolist()
            hit += run_with_faults(spec, stormy, faults, rng, latest=0.6)
            subprocess.run([SHIFTLAB, "run", spec, "--out", stormy], check=True, capture_output=True)
            if records(stormy) != records(calm):
                sys.exit(f"The records differ after {dict(hit)}.")
            print(f"The same records after {hit.total()} faults: {dict(hit)}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
