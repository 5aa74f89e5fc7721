"""Stands in for your camera: `python take_photos.py FOLDER` saves JPEGs of own_env.py's task in another look."""

import sys
from pathlib import Path

from own_env import make
from PIL import Image

(folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
env = make(look=1)
for number in range(300):
    picture = env.reset(seed=number)[0]
    for _ in range(number % 20):
        picture = env.step(env.np_random.uniform(-1, 1, 2))[0]
    Image.fromarray(picture).resize((640, 480), Image.Resampling.NEAREST).save(folder / f"IMG_{number:04}.jpg")
