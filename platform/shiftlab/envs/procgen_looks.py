"""A look of Procgen is a folder of assets: one background for every level, and sprite themes shuffled."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from shiftlab.seeding import numpy_rng

# The groups of each pattern name a theme. Themes within a pattern play the same role, so they can change places.
# Those that carry meaning, such as Heist's keys and Plunder's ships, are left alone.
_THEMES = [
    r"kenney/Players/128x256/(\w+)/alien([A-Za-z]+)_\w+\.png",
    r"kenney/Ground/(\w+)/([a-z]+)(?:Mid|Center)\.png",
    r"platformer/player(Blue|Green|Grey|Red)_\w+\.png",
    r"platformer/tile(Blue_05|Green_05|Yellow_06|Brown_06)\.png",
    r"platformer/tile(Blue_08|Green_08|Yellow_09|Brown_09)\.png",
    r"misc_assets/tile_bricks(Grey|Grown|Red)\.png",
    r"misc_assets/fishTile_(074|078|080)\.png",
    r"misc_assets/playerShip(1_blue|1_green|2_orange|3_red)\.png",
    r"misc_assets/enemyShip(Black1|Blue2|Green3|Red4)\.png",
    r"misc_assets/spaceShips_00([1-7])\.png",
    r"misc_assets/character([1-8])\.png",
    r"misc_assets/fruit([1-6])\.png",
    r"misc_assets/food([1-6])\.png",
]
_GROUND = "misc_assets/dirt.png"  # in Miner, it hides the background
_BACKGROUND_SIDE = 512
_TINT = 0.35


def build_look(stock: Path, folder: Path, look: int) -> None:
    """Fill `folder` with links to the `stock` assets, and with the few pictures that must be new."""
    names = sorted(path.relative_to(stock).as_posix() for path in stock.rglob("*.png"))
    links = {name: stock / name for name in names}

    families = defaultdict(list)
    for name in names:
        if family := re.match(r"(\w+)_backgrounds", name):
            families[family[1]].append(name)
    for family_name, backgrounds in families.items():
        rng = numpy_rng(look, f"procgen background {family_name}")
        _tinted(stock / backgrounds[rng.integers(len(backgrounds))], rng).save(folder / f"{family_name}.bmp")
        links |= dict.fromkeys(backgrounds, folder / f"{family_name}.bmp")
    links[_GROUND] = folder / "ground.bmp"
    _tinted(stock / _GROUND, numpy_rng(look, "procgen ground")).save(links[_GROUND])

    for index, (name, other) in enumerate(_shuffled_themes(names, look).items()):
        # Hit boxes follow a sprite's proportions, so its stand-in takes its size.
        with Image.open(stock / name) as original, Image.open(stock / other) as stand_in:
            links[name] = stock / other if stand_in.size == original.size else folder / f"{index}.png"
            if stand_in.size != original.size:
                stand_in.convert("RGBA").resize(original.size).save(links[name])

    for name, source in links.items():
        (folder / "procgen/assets" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "procgen/assets" / name).symlink_to(source)


def _tinted(path: Path, rng: np.random.Generator) -> Image.Image:
    """Some games have only nine backgrounds, so a tint keeps looks that draw the same one apart."""
    with Image.open(path) as original:
        picture = original.convert("RGB")
    picture.thumbnail((_BACKGROUND_SIDE, _BACKGROUND_SIDE))
    return Image.blend(picture, Image.new("RGB", picture.size, tuple(rng.integers(256, size=3).tolist())), _TINT)


def _shuffled_themes(names: list[str], look: int) -> dict[str, str]:
    """For each themed sprite, the sprite that takes its place."""
    swaps = {}
    for pattern in _THEMES:
        matches = [match for name in names if (match := re.fullmatch(pattern, name))]
        themes = sorted({match.groups() for match in matches})
        # Patterns with as many themes shuffle alike, which keeps a wall's top with its body.
        order = numpy_rng(look, "procgen themes", len(themes)).permutation(len(themes))
        for match in matches:
            other = match.string
            for old, new in zip(match.groups(), themes[order[themes.index(match.groups())]], strict=True):
                other = other.replace(old, new)
            if other in names:
                swaps[match.string] = other
    return swaps
