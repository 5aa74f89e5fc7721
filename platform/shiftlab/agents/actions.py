"""An env's action space, as plain numbers that a policy file can hold."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Actions:
    """Either a number of `choices`, or bounds per dimension."""

    choices: int = 0
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    whole: bool = False  # the env takes only whole numbers between its bounds

    @classmethod
    def of(cls, space: Any) -> Self:
        """From Gymnasium's Discrete, or a flat Box."""
        if hasattr(space, "n"):
            return cls(choices=int(space.n))
        whole = getattr(space, "whole", False)
        return cls(low=tuple(space.low.tolist()), high=tuple(space.high.tolist()), whole=whole)

    @property
    def size(self) -> int:
        return self.choices or len(self.low)

    def uniform(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.choices:
            return rng.integers(self.choices, size=count)
        return rng.uniform(-1, 1, (count, self.size)).astype(np.float32)

    def to_env(self, actions: Any) -> Any:
        """From [−1, 1] to the env's bounds, for an array or a tensor."""
        if self.choices:
            return actions
        convert = (lambda bound: np.array(bound, np.float32)) if isinstance(actions, np.ndarray) else actions.new_tensor
        low, high = convert(self.low), convert(self.high)
        scaled = ((high + low) / 2 + (high - low) / 2 * actions).clip(low, high)
        return scaled.round() if self.whole else scaled
