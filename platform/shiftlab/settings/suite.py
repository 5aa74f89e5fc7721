"""What a suite of tasks says about itself, and where suites are found."""

import pkgutil
from functools import cache
from typing import Any, ClassVar

from shiftlab.errors import InputError, nearest
from shiftlab.plugins import is_plugin, load_plugin
from shiftlab.settings.schema import Render, Settings

SUITES = {
    "dmc": "shiftlab.suites.dmc:DmControl",
    "manipulation": "shiftlab.suites.manipulation:Manipulation",
    "gym": "shiftlab.suites.gym:Gym",
    "procgen": "shiftlab.suites.procgen:Procgen",
    "visual-cartpole": "shiftlab.suites.visual_cartpole:VisualCartpole",
}


class Suite:
    """As it stands, it describes a user's Gymnasium env. An env is named SUITE/TASK."""

    tasks: ClassVar[tuple[str, ...]] = ()
    discrete: ClassVar[bool] = False  # known to have discrete actions, so that ppo is the default method
    episode_frames: ClassVar[int | None] = None  # where all episodes are equally long
    # Its shifts, besides those that work on any finished frame. `make` must take `look` for that one.
    shifts: ClassVar[tuple[str, ...]] = ("plain", "look")
    named_looks: ClassVar[bool] = True  # as `look:night`, and not only by number
    preview_domains: ClassVar[tuple[str, ...]] = ()
    own_settings: ClassVar[tuple[str, ...]] = ()  # keys and sections that only some suites read

    engine: ClassVar[str] = "shiftlab.envs.own:OwnEngine"  # it steps a batch of envs; this one calls `make`
    requires: ClassVar[tuple[str, str] | None] = None  # a module, and the extra of Shiftlab that installs it
    scoring_lanes: ClassVar[int] = 8  # envs that are stepped together
    gathering_lanes: ClassVar[int] = 4
    renders_with_opengl: ClassVar[bool] = False
    fixed_tasks: ClassVar[bool] = False  # no setting, look or edit changes a task's states and rewards

    def make(self, task: str) -> Any:
        """A Gymnasium env. Add the argument `look` to offer looks, and others with defaults to offer options."""
        raise InputError(f"{type(self).__name__} must define make(self, task), which returns a Gymnasium env.")

    def has_discrete_actions(self, task: str) -> bool:
        return self.discrete

    def defaults(self, task: str, preset: str, family: str, given: dict[str, Any]) -> dict[str, Any]:
        """Settings by dotted key. They override the preset's, and yield to the method's and the spec's."""
        return {}

    def return_range(self, task: str, settings: Settings) -> tuple[float, float] | None:
        """The returns that normalise to 0 and 1, for tables across tasks."""
        return None

    def trains_in_a_look(self, given: dict[str, Any]) -> bool:
        """Whether `looks.source` is the training domain and `looks.target` the target."""
        return any(key.startswith("looks.") for key in given)

    def benchmark_pictures(self, settings: Settings, render: Render) -> Settings:
        """Settings under which the engine draws what the benchmark's agents see, whatever this agent's size."""
        return settings

    def benchmark_domains(self, settings: Settings) -> tuple[str, ...] | None:
        """Its benchmark's own test domains, where that has a fixed list."""
        return None

    def scoring_departures(self, task: str, settings: Settings) -> list[str]:
        return ["This env belongs to no benchmark."]

    def method_departures(self) -> list[str]:
        return []


def task_of(env: str) -> str:
    return env.partition("/")[2]


@cache
def suite_of(env: str) -> Suite:
    """It imports no user's code, so that reading records is safe. Any plug-in gets the plain `Suite`."""
    name = env.partition("/")[0]
    return pkgutil.resolve_name(SUITES[name])() if name in SUITES else Suite()


def load_suite(env: str) -> Suite:
    """As `suite_of`, but a user's own suite is imported."""
    name, _, task = env.partition("/")
    if not task or not is_plugin(env):
        return suite_of(env)
    suite = load_plugin(name)
    if not (isinstance(suite, type) and issubclass(suite, Suite)):
        raise InputError(f"env: {name!r} must be a subclass of shiftlab.suites.Suite, since a task follows it.")
    if task not in suite.tasks:
        raise InputError(f"env: {name} has no task {task!r}. {nearest(task, suite.tasks) if suite.tasks else ''}")
    return suite()


def is_discrete(env: str) -> bool:
    return load_suite(env).has_discrete_actions(task_of(env))


@cache
def built_in_envs() -> list[str]:
    """All but Gymnasium's, which has its own registry."""
    listed = [name for name in SUITES if name != "gym"]
    return [f"{name}/{task}".rstrip("/") for name in listed for task in suite_of(name).tasks or ("",)]


def canonical_env(name: object) -> str:
    if isinstance(name, str) and is_plugin(name):
        return name
    typed = str(name).strip().lower()
    if typed.startswith("gym/"):
        return f"gym/{task_of(str(name)).strip()}"
    for env in built_in_envs():
        if env.lower() == typed:
            return env
    raise InputError(f"env: {name!r} is unknown. {nearest(typed, built_in_envs())} Your own env is module:function.")
