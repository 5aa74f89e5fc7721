"""A replay ring that keeps each uint8 frame once."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from shiftlab.agents.rollouts import Segment
from shiftlab.augment.layout import to_device


class Batch(NamedTuple):
    observations: Tensor
    actions: Tensor
    rewards: Tensor  # the discounted sum of up to n rewards
    discounts: Tensor  # of the bootstrap value: 0 after termination, but not after a time limit
    next_observations: Tensor
    vectors: Tensor | None = None  # with `observation.vector`
    next_vectors: Tensor | None = None

    def labelled_by(self, samples: Tensor | slice) -> "Batch":
        """Its pictures, with all else taken from these samples."""
        pictures = ("observations", "next_observations")
        rest = {name: getattr(self, name) for name in self._fields if name not in pictures}
        return self._replace(**{name: column[samples] for name, column in rest.items() if column is not None})


class Replay:
    """Frames are numbered as they arrive, and frame i lives in slot i mod capacity.

    A slot also holds the frame numbers of its stack and, once known, the step that leads on from it. That
    bookkeeping stays on the host, so sampling never waits for the device.
    """

    def __init__(
        self,
        capacity: int,
        observation_shape: tuple[int, int, int],
        action_size: int,
        lanes: int,
        device: torch.device,
        room: float = math.inf,
        vector_size: int = 0,
    ) -> None:
        """Batches come on `device`. The frames stay there too, if they fit in `room` bytes."""
        channels, height, width = observation_shape
        self.device, shape = device, (capacity, 3, height, width)
        self.frames = torch.empty(shape, dtype=torch.uint8, device=device if math.prod(shape) <= room else "cpu")
        self.slots: dict[str, np.ndarray] = {
            "stack": np.zeros((capacity, channels // 3), np.int64),
            "next": np.zeros(capacity, np.int64),  # −1 at an episode's newest frame
            "action": np.zeros((capacity, action_size), np.float32),
            "vector": np.zeros((capacity, vector_size), np.float32),
            "reward": np.zeros(capacity, np.float32),
            "terminated": np.zeros(capacity, bool),
        }
        self.written = 0
        self.oldest = 0
        self._newest = np.zeros(lanes, np.int64)

    def add(self, segment: Segment) -> None:
        finals = zip(segment.final_observations, segment.final_vectors, strict=True)
        for t, ended in enumerate(segment.ended):
            if (first := np.flatnonzero(segment.first[t])).size:
                self._newest[first] = self._write(segment.observations[t, first, -3:], segment.vectors[t, first], None)
            frames, vectors = segment.observations[t + 1, :, -3:].copy(), segment.vectors[t + 1].copy()
            for lane in np.flatnonzero(ended):
                last_observation, vectors[lane] = next(finals)
                frames[lane] = last_observation[-3:]
            before = self._newest % len(self.frames)
            self._newest = self._write(frames, vectors, self.slots["stack"][before, 1:])
            self.slots["next"][before] = self._newest
            self.slots["action"][before] = segment.outputs["actions"][t]
            self.slots["reward"][before] = segment.rewards[t]
            self.slots["terminated"][before] = segment.terminated[t]

    def _write(self, frames: np.ndarray, vectors: np.ndarray, earlier: np.ndarray | None) -> np.ndarray:
        """With no `earlier` frames the episode is new, and its first frame fills the stack."""
        numbers = self.written + np.arange(len(frames))
        slots = numbers % len(self.frames)
        self.frames.index_copy_(0, self._beside_frames(slots), self._beside_frames(frames))
        self.slots["stack"][slots] = numbers[:, None] if earlier is None else np.column_stack([earlier, numbers])
        self.slots["next"][slots], self.slots["vector"][slots] = -1, vectors
        self.written += len(frames)
        self.oldest = max(self.oldest, self.written - len(self.frames))
        return numbers

    def sample(self, count: int, n_step: int, discount: float, rng: np.random.Generator) -> Batch:
        """Uniform over stored steps. A return is cut short at an episode's end and at its newest frame."""
        capacity, slots = len(self.frames), self.slots
        starts, redraw = np.empty(count, np.int64), np.arange(count)
        while redraw.size:
            starts[redraw] = drawn = rng.integers(self.oldest, self.written, redraw.size) % capacity
            redraw = redraw[(slots["next"][drawn] < 0) | (slots["stack"][drawn, 0] < self.oldest)]
        ends, rewards, discounts = starts, np.zeros(count, np.float32), np.ones(count, np.float32)
        for _ in range(n_step):
            goes_on = slots["next"][ends] >= 0
            rewards += goes_on * discounts * slots["reward"][ends]
            discounts[goes_on] *= discount * ~slots["terminated"][ends[goes_on]]
            ends = np.where(goes_on, slots["next"][ends] % capacity, ends)
        columns: list[Any] = [self._stacks(starts), slots["action"][starts], rewards, discounts, self._stacks(ends)]
        if slots["vector"].size:
            columns += [slots["vector"][starts], slots["vector"][ends]]
        return Batch(*(to_device(column, self.device) for column in columns))

    def _stacks(self, slots: np.ndarray) -> Tensor:
        frames = self.frames.index_select(0, self._beside_frames(self.slots["stack"][slots].ravel() % len(self.frames)))
        return frames.view(len(slots), -1, *frames.shape[2:])

    def _beside_frames(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.frames.device)

    def read_frames(self, start: int, stop: int) -> np.ndarray:
        return self.frames.index_select(0, self._beside_frames(np.arange(start, stop) % len(self.frames))).cpu().numpy()

    def restore_frames(self, start: int, frames: np.ndarray) -> None:
        numbers = np.arange(max(start, self.oldest), start + len(frames))
        self.frames.index_copy_(
            0, self._beside_frames(numbers % len(self.frames)), self._beside_frames(frames[numbers - start])
        )

    def state(self) -> dict[str, Any]:
        """All but the frames, in order of arrival, so that a larger ring can take it."""
        kept = np.arange(self.oldest, self.written) % len(self.frames)
        slots = {name: torch.from_numpy(column[kept]) for name, column in self.slots.items()}
        return {"written": self.written, "oldest": self.oldest, "newest": self._newest.tolist(), "slots": slots}

    def restore(self, state: dict[str, Any]) -> None:
        self.written, self.oldest, self._newest = state["written"], state["oldest"], np.array(state["newest"])
        if self.written - self.oldest > len(self.frames):
            self.frames = self.frames.new_empty((self.written - self.oldest, *self.frames.shape[1:]))
            self.slots = {k: np.zeros((len(self.frames), *v.shape[1:]), v.dtype) for k, v in self.slots.items()}
        kept = np.arange(self.oldest, self.written) % len(self.frames)
        for name, column in state["slots"].items():
            self.slots[name][kept] = column.numpy()
