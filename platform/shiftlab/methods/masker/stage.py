"""After the teacher: record its play, train the masker, draw the recording's masks, and train the student on them."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.agents.encoders import FrameMasker, flatten_maps, to_float, with_vectors
from shiftlab.agents.hardware import torch_rng
from shiftlab.agents.method import Stage
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.recording import Recording
from shiftlab.agents.sac_networks import SacPolicy
from shiftlab.agents.terms import Metrics
from shiftlab.augment.layout import channels_last
from shiftlab.augment.spatial import random_shift
from shiftlab.augment.srm import draw_mask
from shiftlab.methods.masker.labels import masks_from_motion, pose_rarities
from shiftlab.methods.masker.scenes import Scenes
from shiftlab.methods.secant import imitation_loss
from shiftlab.seeding import numpy_rng
from shiftlab.settings.schema import SIMULATOR_MASKS

if TYPE_CHECKING:
    from shiftlab.methods.masker import Masker

CLUTTERED, RECOLORED = 5, 3  # the frames of each kind in a masker's batch
SHIFT = 3  # pixels, so that the masker cannot go by the body's exact place
CLIP_STEPS = 10  # frames of the recording that share a look
STUDENT_BATCH = 64
CPU = torch.device("cpu")  # where the recording stays
RATE, MUON_RATE = 3e-3, 6e-3


class MaskerStage(Stage):
    policy: SacPolicy

    def __init__(self, method: "Masker") -> None:
        agent, settings, options = method.agent, method.settings, method.options
        self.method, self.seed, self.device = method, settings.seed, agent.device
        teacher = cast(SacPolicy, agent.averaged_policy)
        assert agent.pictures.open_env
        self.recording = Recording(teacher, agent.pictures.open_env, settings, SIMULATOR_MASKS in method.needs)

        self.policy = method.build_scored_policy(agent.actions)
        self.policy.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.policy.actor.head = copy.deepcopy(teacher.actor.head).requires_grad_(False)
        self.masker, self.student = cast(FrameMasker, self.policy.encoder.stem), self.policy.encoder.body
        self.masker_optimizer = Optimizer(self.masker.parameters(), RATE, MUON_RATE)
        self.student_optimizer = Optimizer(
            [*self.student.parameters(), *self.policy.actor.parameters()], RATE, MUON_RATE
        )

        steps, side = self.recording.length, options.size // 2
        self.seen = torch.empty(2, steps, side, side, dtype=torch.uint8)  # masks of the clean, and of changed frames
        self.clips_seen, self.clips = 0, -(-steps // CLIP_STEPS)
        self.masker_budget = max(round(steps * options.masker_updates), 1)
        self.student_budget = max(round(steps * options.student_updates), 1)
        self.budget = steps + self.masker_budget + self.clips + self.student_budget

    def parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {"policy": self.policy, "masker": self.masker_optimizer.adam, "student": self.student_optimizer.adam}

    def update(self) -> Metrics:
        """What a checkpoint leaves out, the recording and its masks, is made up to here first."""
        step = self.updates
        self.recording.play_to(min(step + 1, self.recording.length))
        step -= self.recording.length
        if step < 0:
            return {}
        if step < self.masker_budget:
            return {"mask_loss": self._update_masker(step)}
        step -= self.masker_budget
        while self.clips_seen < min(step + 1, self.clips):
            self._mask_clip(self.clips_seen)
            self.clips_seen += 1
        return {} if step < self.clips else {"student_loss": self._update_student(step - self.clips)}

    def seconds(self, time_of: Callable[[Callable[[], object]], float], batch_scale: float) -> float:
        """The four parts differ much in cost, so each is timed, on a short recording."""
        recording, steps = self.recording, self.recording.length
        playing = time_of(lambda: recording.play_to(min(recording.played + 1, steps)))
        recording.play_to(min(CLIP_STEPS, steps))
        recording.end_here()
        return (
            steps * playing
            + self.masker_budget * time_of(lambda: self._update_masker(0))
            + self.clips * time_of(lambda: self._mask_clip(0))
            + self.student_budget * time_of(lambda: self._update_student(0))
        )

    @cached_property
    def labels(self) -> Tensor:
        return masks_from_motion(self.recording.frames) if self.recording.masks is None else self.recording.masks

    @cached_property
    def _scenes(self) -> Scenes:
        return Scenes(torch_rng(self.device, self.seed, "clutter"))

    def scenes(self, stream: str, step: int) -> Scenes:
        self._scenes.generator = torch_rng(self.device, self.seed, stream, step)
        return self._scenes

    @cached_property
    def _rarities(self) -> Tensor:
        return pose_rarities(self.labels)

    def _draw_frames(self, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Clips of one frame, with their masks."""
        rows = torch.multinomial(self._rarities, count, replacement=True, generator=generator)
        both = torch.cat([self.recording.frames[rows], self.labels[rows, None]], dim=1)
        shifted = self._floats(random_shift(both, SHIFT, generator))[:, None]
        return shifted[:, :, :3], shifted[:, :, 3:]

    def _floats(self, pixels: Tensor) -> Tensor:
        return to_float(pixels.to(self.device))

    def _update_masker(self, step: int) -> Tensor:
        kinds, scenes = (CLUTTERED, RECOLORED), self.scenes("masker", step)
        frames, masks = self._draw_frames(sum(kinds), torch_rng(CPU, self.seed, "masker frames", step))
        (first, second), (first_masks, second_masks) = frames.split(kinds), masks.split(kinds)
        images = torch.cat([scenes.on_clutter(first, first_masks), scenes.recolored(second, second_masks)])
        logits = self.masker.logits(channels_last(self._with_srm(images[:, 0], step)))
        loss = F.binary_cross_entropy_with_logits(logits, F.avg_pool2d(masks[:, 0], 2))
        _minimize(self.masker_optimizer, loss, step / self.masker_budget)
        return loss

    def _with_srm(self, images: Tensor, step: int) -> Tensor:
        def target_pictures() -> Tensor:
            return F.interpolate(self.method.agent.draw_pictures("target", len(images))[:, -3:], images.shape[-2:])

        srm = self.method.settings.srm
        mask = srm and draw_mask(srm, images, numpy_rng(self.seed, "masker srm", step), target_pictures)
        return mask(images) if mask else images

    @torch.no_grad()
    def _mask_clip(self, index: int) -> None:
        rows = slice(index * CLIP_STEPS, (index + 1) * CLIP_STEPS)
        clip, masks = self._floats(self.recording.frames[None, rows]), self._floats(self.labels[None, rows, None])
        scenes = self.scenes("student scenes", index)
        changed = scenes.recolored(clip, masks) if index % 3 == 0 else scenes.on_clutter(clip, masks)
        self.seen[:, rows] = (255 * self.masker.masks(torch.cat([clip, changed]).flatten(1, 2))).round().byte().cpu()

    def _update_student(self, step: int) -> Tensor:
        recording, generator = self.recording, torch_rng(CPU, self.seed, "student", step)
        rows = torch.randint(recording.length, (STUDENT_BATCH,), generator=generator)
        versions = torch.randint(2, (STUDENT_BATCH, 1), generator=generator)
        gains = 0.8 + 0.4 * torch.rand(STUDENT_BATCH, 1, 1, 1, generator=generator)
        masks = self._floats(self.seen[versions, recording.stacks[rows]]) * gains.to(self.device)
        vectors = recording.vectors[rows].to(self.device) if recording.vectors.numel() else None
        features = flatten_maps(self.student(channels_last(masks)))
        actor, wanted = self.policy.actor, recording.projections[rows].to(self.device)
        loss = imitation_loss(actor.projection(with_vectors(features, vectors)), wanted, actor.mean_action)
        _minimize(self.student_optimizer, loss, step / self.student_budget)
        return loss


def _minimize(optimizer: Optimizer, loss: Tensor, progress: float) -> None:
    """The rates fall to zero over the second half."""
    scale = min(2 * (1 - progress), 1)
    optimizer.set_rates(scale * RATE, scale * MUON_RATE)
    optimizer.minimize(loss)
