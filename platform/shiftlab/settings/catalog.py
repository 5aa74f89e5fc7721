"""The names of envs and domains, so that a spec is checked without loading a simulator."""

import re
from collections.abc import Iterable
from typing import Literal

from shiftlab.errors import InputError, nearest
from shiftlab.plugins import is_plugin

EnvKind = Literal["dmc", "procgen", "visual-cartpole", "own"]

_DMC = {
    "acrobot": "swingup swingup_sparse",
    "ball_in_cup": "catch",
    "cartpole": "balance balance_sparse swingup swingup_sparse two_poles three_poles",
    "cheetah": "run",
    "dog": "stand walk trot run fetch",
    "finger": "spin turn_easy turn_hard",
    "fish": "upright swim",
    "hopper": "stand hop",
    "humanoid": "stand walk run run_pure_state",
    "humanoid_CMU": "stand walk run",
    "lqr": "lqr_2_1 lqr_6_2",
    "manipulator": "bring_ball bring_peg insert_ball insert_peg",
    "pendulum": "swingup",
    "point_mass": "easy hard",
    "quadruped": "walk run escape fetch",
    "reacher": "easy hard",
    "stacker": "stack_2 stack_4",
    "swimmer": "swimmer6 swimmer15",
    "walker": "stand walk run",
}
DMC_ENVS = [f"dmc/{domain}-{task}" for domain, tasks in _DMC.items() for task in tasks.split()]
DMC_EPISODE_FRAMES = 1000
BENCHMARK_SIDE, BENCHMARK_EPISODES = 84, 100  # of the DMControl Generalization Benchmark's test
BENCHMARK_CROP_SIDE = 100  # it draws larger pictures for the methods that crop

# The returns that normalise to 0 and 1, easy then hard (Cobbe et al., 2020).
PROCGEN_RANGES = {
    "bigfish": ((1, 40), (0, 40)),
    "bossfight": ((0.5, 13), (0.5, 13)),
    "caveflyer": ((3.5, 12), (2, 13.4)),
    "chaser": ((0.5, 13), (0.5, 14.2)),
    "climber": ((2, 12.6), (1, 12.6)),
    "coinrun": ((5, 10), (5, 10)),
    "dodgeball": ((1.5, 19), (1.5, 19)),
    "fruitbot": ((-1.5, 32.4), (-0.5, 27.2)),
    "heist": ((3.5, 10), (2, 10)),
    "jumper": ((3, 10), (1, 10)),
    "leaper": ((3, 10), (1.5, 10)),
    "maze": ((5, 10), (4, 10)),
    "miner": ((1.5, 13), (1.5, 20)),
    "ninja": ((3.5, 10), (2, 10)),
    "plunder": ((4.5, 30), (3, 30)),
    "starpilot": ((2.5, 64), (1.5, 35)),
}
CARTPOLE_EPISODE_FRAMES = 500
ENVS = {name.lower(): name for name in [*DMC_ENVS, *(f"procgen/{game}" for game in PROCGEN_RANGES), "visual-cartpole"]}

CORRUPTIONS = ("noise", "blur", "pixelate", "contrast")
SCENE_SHIFTS = ("camera_roll", "camera_aim", "lighting")
DEFAULT_STRENGTH = 0.5
MAX_LOOKS = 100_000
_LEVELLED = [f"{kind}_{level}" for kind in ("color", "video", "synthetic") for level in ("easy", "hard")]
_ASPECTS = {
    **dict.fromkeys(("train", "target", "plain", "look"), "look"),
    "all_levels": "levels",
    **dict.fromkeys(("color_easy", "color_hard"), "colors"),
    **dict.fromkeys(("video", "video_easy", "video_hard", "synthetic_easy", "synthetic_hard"), "background"),
    **{kind: kind for kind in (*SCENE_SHIFTS, "contrast", "blur", "pixelate", "noise")},
}
_DOMAINS: dict[EnvKind, list[str]] = {
    "dmc": ["plain", *_LEVELLED, "video:PATH", "look:N", *SCENE_SHIFTS],
    "procgen": ["plain", "look:N", "all_levels"],
    "visual-cartpole": ["look:N"],
    "own": ["plain", "look:N", "look:NAME"],
}


def env_kind(env: str) -> EnvKind:
    if env.startswith("dmc/"):
        return "dmc"
    if env.startswith("procgen/"):
        return "procgen"
    return "visual-cartpole" if env == "visual-cartpole" else "own"


def canonical_env(name: object) -> str:
    if isinstance(name, str) and is_plugin(name):
        return name
    if (key := str(name).strip().lower()) in ENVS:
        return ENVS[key]
    raise InputError(f"env: {name!r} is unknown. {nearest(key, ENVS.values())} Your own env is module:function.")


def domain_parts(name: str) -> list[str]:
    """The looks and shifts that `+` joins. Within a path, a `+` that no shift follows is part of the path."""
    parts: list[str] = []
    for piece in re.split(r"\+(?![^+]*/)(?=\s*\D)|\+(?=\s*video\s*:)", name):
        in_path = parts and parts[-1].lower().lstrip().startswith("video:")
        if in_path and _kind(piece) not in _ASPECTS and not is_plugin(piece.strip()):
            parts[-1] += f"+{piece}"
        else:
            parts.append(piece)
    return [part.strip() for part in parts]


def _kind(part: str) -> str:
    return part.partition(":")[0].strip().lower().replace("-", "_")


def aspect(part: str) -> str:
    """What a part changes. A domain changes each aspect once."""
    return part if is_plugin(part) else _ASPECTS.get(_kind(part), part)


def joined(parts: Iterable[str]) -> str:
    """In the order in which they apply, whatever order they came in. Users' own come last."""
    order = list(dict.fromkeys(_ASPECTS.values()))
    return "+".join(sorted(parts, key=lambda part: (order.index(aspect(part)) if aspect(part) in order else 99, part)))


def canonical_domain(name: str, env: str, key: str) -> str:
    """One spelling per domain, so that none is scored twice. `key` says where the name stood."""
    parts = [_canonical_part(part, env, key) for part in domain_parts(name)]
    if len(parts) > 1 and {"train", "target"}.intersection(parts):
        raise InputError(f"{key}: {name!r} joins `train` or `target` to a shift. A shift alone applies to `train`.")
    if len(set(map(aspect, parts))) < len(parts):
        raise InputError(f"{key}: {name!r} changes the same thing twice. Keep one of the two.")
    return joined(parts)


def _canonical_part(name: str, env: str, key: str) -> str:
    valid = ["train", "target", *_DOMAINS[env_kind(env)], *CORRUPTIONS]
    kind, colon, argument = (part.strip() for part in name.partition(":"))
    kind = kind.lower().replace("-", "_")
    if kind in valid and not colon:
        return f"{kind}:{DEFAULT_STRENGTH}" if kind in CORRUPTIONS + SCENE_SHIFTS else kind
    if kind in valid and kind in CORRUPTIONS + SCENE_SHIFTS:
        if not re.fullmatch(r"\d*\.?\d+([eE]-?\d+)?", argument) or not 0 < float(argument) <= 1:
            raise InputError(f"{key}: {name!r} needs a strength above 0 and at most 1, as in '{kind}:0.5'.")
        return f"{kind}:{float(argument):g}"
    if kind == "video" and "video:PATH" in valid and argument:
        return f"video:{argument}"
    if kind == "look" and "look:NAME" in valid and argument.isidentifier():
        return f"look:{argument}"
    if kind == "look" and "look:N" in valid:
        ends = [int(end) for end in argument.split("-")] if re.fullmatch(r"\d{1,9}(-\d{1,9})?", argument) else []
        if not ends or not 0 <= ends[-1] - ends[0] < MAX_LOOKS:
            raise InputError(f"{key}: {name!r} needs a number, or a range of at most {MAX_LOOKS:,} as in 'look:1-20'.")
        return "look:" + "-".join(map(str, dict.fromkeys(ends)))
    if is_plugin(name):
        return name
    raise InputError(f"{key}: {name!r} is no domain of {env}. {nearest(name.lower(), valid)}")


def expand_looks(name: str) -> list[str]:
    if match := re.fullmatch(r"look:(\d+)-(\d+)(.*)", name):
        return [f"look:{number}{match[3]}" for number in range(int(match[1]), int(match[2]) + 1)]
    return [name]


def return_range(env: str, difficulty: str | None) -> tuple[float, float] | None:
    """The returns that normalise to 0 and 1, where the env has such."""
    match env_kind(env):
        case "procgen":
            return PROCGEN_RANGES[env.removeprefix("procgen/")][difficulty == "hard"]
        case "dmc":
            return (0, DMC_EPISODE_FRAMES)
        case "visual-cartpole":
            return (0, CARTPOLE_EPISODE_FRAMES)
    return None
