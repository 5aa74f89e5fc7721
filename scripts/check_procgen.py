"""Compares all 16 games, as Shiftlab steps them, with the `procgen` package 0.10.7.

micromamba create -p ./py310 -c conda-forge python=3.10 pip && ./py310/bin/pip install procgen==0.10.7 'numpy<2'
.venv/bin/python scripts/check_procgen.py ./py310/bin/python
"""

import io
import subprocess
import sys

import numpy as np

from shiftlab.envs.procgen_worker import Games
from shiftlab.suites.procgen import RETURN_RANGES

STEPS, LEVEL = 1000, 17
REFERENCE = f"""
import sys, numpy as np, procgen
env = procgen.ProcgenGym3Env(1, sys.argv[1], distribution_mode=sys.argv[2], num_levels=1, start_level={LEVEL})
steps = []
for action in np.random.RandomState(0).randint(15, size=({STEPS}, 1)):
    env.act(action)
    reward, seen, first = env.observe()
    steps.append((seen["rgb"][0], reward[0], first[0]))
np.savez(sys.stdout.buffer, *map(np.array, zip(*steps)))
"""


def ours(game: str, difficulty: str) -> list[np.ndarray]:
    games, lane, steps = Games(None), np.array([0]), []
    games.open(f"{game.capitalize()}{difficulty.capitalize()}-v0", [0], {"num_levels": 1, "start_level": LEVEL})
    for action in np.random.RandomState(0).randint(15, size=(STEPS, 1)):
        frame, reward, ended = games.step(lane, action, 1)
        steps.append(((games.reset(lane) if ended[0] else frame)[0], reward[0], ended[0]))
    return list(map(np.array, zip(*steps, strict=True)))


def main(python: str) -> None:
    failed = False
    for game in RETURN_RANGES:
        for difficulty in ("easy", "hard"):
            recorded = subprocess.run([python, "-c", REFERENCE, game, difficulty], capture_output=True, check=True)
            frames, rewards, ended = np.load(io.BytesIO(recorded.stdout)).values()
            our_frames, our_rewards, our_ended = ours(game, difficulty)
            same = np.array_equal(rewards, our_rewards) and np.array_equal(ended, our_ended)
            change = np.abs(frames.astype(int) - our_frames).mean()
            failed |= not same or change > 1
            print(
                f"{game:10} {difficulty}: rewards and {ended.sum():3} endings {'same' if same else 'DIFFER'}, "
                f"mean pixel change {change:.3f} of 255"
            )
    sys.exit(int(failed))


if __name__ == "__main__":
    main(sys.argv[1])
