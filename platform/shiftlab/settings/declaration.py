"""What a method says about itself, and where methods are found. `agents/method.py` adds how it learns."""

import difflib
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from shiftlab.errors import InputError, nearest
from shiftlab.plugins import is_plugin, load_plugin
from shiftlab.settings.fields import WeakView
from shiftlab.settings.schema import Settings

Family = Literal["sac", "ppo"]

# A built-in method is a plug-in with a short name.
METHODS = {
    "sac": "shiftlab.methods.sac:SAC",
    "rad": "shiftlab.methods.rad:RAD",
    "drq": "shiftlab.methods.drq:DrQ",
    "svea": "shiftlab.methods.svea:SVEA",
    "sada": "shiftlab.methods.sada:SADA",
    "curl": "shiftlab.methods.curl:CURL",
    "pad": "shiftlab.methods.pad:PAD",
    "soda": "shiftlab.methods.soda:SODA",
    "drqv2": "shiftlab.methods.drqv2:DrQV2",
    "sgqn": "shiftlab.methods.sgqn:SGQN",
    "madi": "shiftlab.methods.madi:MaDi",
    "simgrl": "shiftlab.methods.simgrl:SimGRL",
    "pieg": "shiftlab.methods.pieg:PIEG",
    "secant": "shiftlab.methods.secant:SECANT",
    "masker": "shiftlab.methods.masker:Masker",
    "privileged_masker": "shiftlab.methods.masker:PrivilegedMasker",
    "ppo": "shiftlab.methods.ppo:PPO",
    "drac": "shiftlab.methods.drac:DrAC",
    "misa": "shiftlab.methods.misa:MISA",
    "reptile": "shiftlab.methods.reptile:Reptile",
    "rdr": "shiftlab.methods.rdr:RDR",
    "wappo": "shiftlab.methods.wappo:WAPPO",
}


class Declaration:
    """A method's class attributes. They decide a trial's settings, and are saved with them."""

    source: ClassVar[str] = ""  # its paper
    family: ClassVar[Family] = "sac"
    presets: ClassVar[dict[str, dict[str, Any]]] = {}  # per preset, its own defaults by dotted key
    weak: ClassVar[WeakView] = "none"
    strong: ClassVar[bool] = False  # it reads `sac.strong`, and SRM masks that view
    needs: ClassVar[tuple[str, ...]] = ()  # beyond pixels and rewards; reports mark its numbers with these
    departures: ClassVar[tuple[str, ...]] = ()  # from its paper, as sentences
    sections: ClassVar[tuple[str, ...]] = ()  # `student` or `alignment`, if it reads those settings
    ignores: ClassVar[tuple[str, ...]] = ()  # keys of its sections that it never reads, by how they begin
    trains_as: ClassVar[str] = ""  # a built-in method that it equals until its stage; only that stage sees SRM
    later_options: ClassVar[tuple[str, ...]] = ()  # act only after the main training, which arms then share
    plugin_options: ClassVar[tuple[str, ...]] = ()  # may name a function, whose code a trial then records
    compiles: ClassVar[bool] = True  # under `resources.compile`
    has_stage_after: ClassVar[bool] = False  # found out when a subclass is made

    @dataclass(frozen=True)
    class Options:
        """Its own settings, which a spec gives as `options.NAME`."""

    @classmethod
    def defaults(cls, env: str, preset: str) -> dict[str, Any]:
        """Override it where some of its settings depend on the task."""
        return cls.presets.get(preset, {})

    @classmethod
    def check(cls, settings: Settings) -> None:
        """Raise an InputError for settings under which it would make no sense."""

    @classmethod
    def pretrained(cls, options: Any) -> str:
        """The model on the Hugging Face hub, or the folder, whose weights `load_pretrained` is given."""
        return ""

    @classmethod
    def steps_for_stage(cls, options: Any) -> int:
        """Agent steps that its stage after training plays. They come out of the budget, up to a quarter of it."""
        return 0

    @classmethod
    def scored_size(cls, options: Any) -> int:
        """The side of the pictures that its finished policy takes, or 0 for `observation.size`."""
        return 0

    @classmethod
    def adapts_in_tests(cls, options: Any) -> bool:
        """Whether the finished policy goes on learning, through `start_test_episode`, while it is scored."""
        return False


def canonical_method(name: str) -> str:
    if is_plugin(name):
        return name
    if name.lower() not in METHODS:
        raise InputError(
            f"algorithm: {name!r} is not a choice. {nearest(name.lower(), METHODS)} Yours is module:Class."
        )
    return name.lower()


def find_method(name: str) -> type[Declaration]:
    """This imports the method's module, and with it torch."""
    method = load_plugin(METHODS.get(name, name))
    if not (isinstance(method, type) and issubclass(method, Declaration)):
        raise InputError(f"algorithm: {name!r} must be a subclass of shiftlab.methods.SacMethod or PpoMethod.")
    if "__dataclass_fields__" not in vars(method.Options):
        raise InputError(f"{method.__name__}.Options must be a dataclass. Put @dataclass(frozen=True) above it.")
    if name not in METHODS:
        _refuse_misspelt_hooks(method)
    return method


def _refuse_misspelt_hooks(method: type[Declaration]) -> None:
    """Nothing would ever call one, and the method would train as its parent does."""
    known: set[str] = set()
    own: set[str] = set()
    for ancestor in method.__mro__:
        (known if ancestor.__module__.startswith("shiftlab.") else own).update(vars(ancestor))
    for name in sorted(own - known):
        meant = difflib.get_close_matches(name, known - own, n=1, cutoff=0.9)
        if meant and not name.startswith("_"):
            raise InputError(
                f"{method.__name__}.{name} is never used by Shiftlab. Did you mean {meant[0]!r}? "
                "If it is a helper of your own, begin its name with an underscore."
            )
