"""DeepMind's dm_control suite, scored as in the DMControl Generalization Benchmark (Hansen and Wang, 2021)."""

from dataclasses import replace
from typing import Any

from shiftlab.settings.schema import Render, Settings
from shiftlab.settings.suite import Suite

EPISODE_FRAMES = 1000
BENCHMARK_SIDE, BENCHMARK_EPISODES = 84, 100
BENCHMARK_CROP_SIDE = 100  # it draws larger pictures for the methods that crop

MUJOCO_SHIFTS = (
    *("plain", "look", "color", "color_easy", "color_hard", "video", "video_easy", "video_hard"),
    *("synthetic_easy", "synthetic_hard", "camera_roll", "camera_aim", "lighting"),
)

_TASKS = {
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
_ACTION_REPEAT = {"finger": 2, "cartpole": 8}
_CAMERA = {"quadruped": 2}  # from camera 0 it covers a few pixels

# Steps cost far less than updates, and fresh data is what keeps an agent with no augmentation from overfitting.
_LAPTOP_SAC = {"frames": 500_000, "num_envs": 4, "sac.updates_per_step": 0.25}
_LAPTOP_RING = {"srm.r1": 0.0, "srm.r2": 0.07}  # the paper's wider rings erase limbs one pixel wide
# Few envs and episodes, because each env holds a renderer.
_LAPTOP_PPO = {"num_envs": 8, "ppo.rollout_steps": 128, "ppo.epochs": 6, "eval.episodes": 10, "eval.curve_episodes": 2}


def laptop_defaults(family: str, given: dict[str, Any]) -> dict[str, Any]:
    """For all suites that MuJoCo draws."""
    if family == "ppo":
        return _LAPTOP_PPO
    return _LAPTOP_SAC if given.keys() & {"srm.r1", "srm.r2", "srm.width"} else _LAPTOP_SAC | _LAPTOP_RING


def _model(task: str) -> str:
    return task.partition("-")[0]


class DmControl(Suite):
    tasks = tuple(f"{model}-{task}" for model, tasks in _TASKS.items() for task in tasks.split())
    episode_frames = EPISODE_FRAMES
    shifts = (*MUJOCO_SHIFTS, "distracting", "distracting_static", "distracting_camera", "distracting_color", "gb2")
    named_looks = False
    preview_domains = ("color_easy", "color_hard", "synthetic_hard")
    own_settings = ("observation.camera", "observation.render")

    engine = "shiftlab.envs.dmc:DmcEngine"
    requires = ("dm_control", "dmc")
    scoring_lanes, gathering_lanes = 5, 2
    renders_with_opengl = True
    fixed_tasks = True

    def defaults(self, task: str, preset: str, family: str, given: dict[str, Any]) -> dict[str, Any]:
        values: dict[str, Any] = {
            "observation.action_repeat": _ACTION_REPEAT.get(_model(task), 4),
            "observation.camera": _CAMERA.get(_model(task), 0),
            "observation.frame_stack": 3,  # one frame shows no velocity
        }
        if preset == "paper":
            return values | {"eval.episodes": BENCHMARK_EPISODES}
        values["observation.render"] = "coarse"
        if _model(task) == "cartpole":
            values["sac.projection"] = 16
        return values | laptop_defaults(family, given)

    def return_range(self, task: str, settings: Settings) -> tuple[float, float]:
        return (0, EPISODE_FRAMES)

    def trains_in_a_look(self, given: dict[str, Any]) -> bool:
        return False

    def benchmark_pictures(self, settings: Settings, render: Render) -> Settings:
        crops = (settings.observation.size, settings.render_size) == (BENCHMARK_SIDE, BENCHMARK_CROP_SIDE)
        side = BENCHMARK_CROP_SIDE if crops else BENCHMARK_SIDE
        return replace(settings, observation=replace(settings.observation, size=side, render=render), sac=None)

    def benchmark_domains(self, settings: Settings) -> tuple[str, ...]:
        kinds = ("rotate", "shift", "rotate_shift", "color", "video", "color_video")
        second = [f"gb2:{kind}_{level}" for kind in kinds for level in ("easy", "hard")]
        distracting = [f"distracting:{strength}" for strength in (0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)]
        return ("color_easy", "color_hard", "video_easy", "video_hard", *distracting, *second)

    def scoring_departures(self, task: str, settings: Settings) -> list[str]:
        found = []
        if settings.eval.episodes < BENCHMARK_EPISODES:
            found.append(f"A seed plays {settings.eval.episodes} of the benchmark's {BENCHMARK_EPISODES} episodes.")
        usual_camera = _CAMERA.get(_model(task), 0)
        if settings.observation.camera != usual_camera:
            found.append(f"The camera is number {settings.observation.camera}, not {usual_camera}.")
        if settings.train_domain != ("plain",):
            found.append("The training domain is not the plain one.")
        return found

    def method_departures(self) -> list[str]:
        return [
            "The shadow map has 256 texels, not 2048, and some round shapes have fewer faces. Pixels change by under "
            "0.1 of 255 on average.",
            "Learning curves follow eval.every and eval.curve_episodes, not the benchmark's schedule.",
        ]
