"""How a report names and chooses what it shows. None of it changes what is trained, scored or tested."""

from dataclasses import dataclass, field
from typing import Literal

Spread = Literal["interval", "sd"]


@dataclass(frozen=True)
class Presentation:
    labels: dict[str, str] = field(default_factory=dict)  # by arm
    arms: tuple[str, ...] = ()  # in the order in which they are shown; none means all
    domains: tuple[str, ...] = ()  # `train` is always shown too
    spread: Spread = "interval"  # what ± means in the main table
    published: bool = False
