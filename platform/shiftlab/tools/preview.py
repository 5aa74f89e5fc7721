"""`shiftlab preview`: a spec's domains and augmentations, as the agent sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont

from shiftlab.agents.build import build_method
from shiftlab.agents.encoders import to_float
from shiftlab.agents.sac_method import SacMethod
from shiftlab.augment import center_crop
from shiftlab.augment.srm import draw_mask
from shiftlab.errors import InputError
from shiftlab.evaluation.paired_frames import paired_frames
from shiftlab.evaluation.policy import Policy
from shiftlab.evaluation.unlabelled import gather_observations, overlay_pictures
from shiftlab.settings.departures import shown
from shiftlab.settings.schema import Settings
from shiftlab.sweep.grid import PlannedTrial
from shiftlab.sweep.preflight import check_trials

EPISODES, STILL_STEPS, CLIP_STEPS = 6, 10, 40
TILE, LABEL_WIDTH = 128, 230
MAX_ROWS = 60
Strip = tuple[str, np.ndarray]  # a label, and (episodes, steps, H, W, 3) pictures


def write_preview(trials: Sequence[PlannedTrial], out: Path, policy: Policy | None = None) -> None:
    if (suffix := out.suffix.lower()) not in (".png", ".jpg", ".gif", ".webp"):
        raise InputError(f"--out: {out} should end in .png or .jpg for a sheet, or .gif or .webp for a clip.")
    moving = suffix in (".gif", ".webp")
    strips = [
        strip
        for strip, _ in zip(
            _mask_strips(policy, trials[0].settings, moving) if policy else _strips(trials, moving),
            range(MAX_ROWS + 1),
            strict=False,
        )
    ]
    if len(strips) > MAX_ROWS:
        strips[-1] = ("... and more: choose some with arms=[...] or env=...", np.full_like(strips[-1][1], 255))
    first, *rest = (_sheet(strips, step) for step in range(strips[0][1].shape[1]))
    out.parent.mkdir(parents=True, exist_ok=True)
    first.save(out, save_all=moving, append_images=rest, duration=80, loop=0)


def _strips(trials: Sequence[PlannedTrial], moving: bool) -> Iterator[Strip]:
    seen: set[object] = set()
    drawn: dict[object, dict[str, np.ndarray]] = {}
    for trial in trials:
        settings = trial.settings
        view = (
            settings.env,
            settings.render_size,
            settings.train_domain,
            settings.scored_domains,
            settings.target.domain,
        )
        if view not in drawn:
            check_trials([(settings, ())])
            frames, _ = paired_frames(
                settings, settings.scored_domains, EPISODES, CLIP_STEPS if moving else STILL_STEPS
            )
            drawn[view] = {domain: clip if moving else clip[:, -1:] for domain, clip in frames.items()}
            for domain, clip in drawn[view].items():
                blind = domain != "train" and np.array_equal(clip, drawn[view]["train"])
                pictures = _as_pictures(center_crop(_as_batch(clip), settings.observation.size) / 255, clip)
                warning = "\nCHANGES NO PIXEL" if blind else ""
                lines = "\n+".join(shift[-33:] for shift in domain.split("+"))
                yield f"{settings.env[-30:]}\n{lines}{warning}", pictures
        for label, pictures in _augmented(settings, drawn[view]["train"], seen, view):
            yield f"{trial.arm[:34]}\n{label}", pictures


def _mask_strips(policy: Policy, settings: Settings, moving: bool) -> Iterator[Strip]:
    """The domains of `settings` as the policy is scored on them, each with its masks."""
    if settings.env != policy.settings.env:
        raise InputError(f"--policy: it was trained on {policy.settings.env}, not on {settings.env}.")
    viewing = replace(policy.viewing, data=settings.data, target=settings.target)
    steps = CLIP_STEPS if moving else STILL_STEPS
    for domain, clip in paired_frames(viewing, settings.scored_domains, EPISODES, steps, for_scoring=True)[0].items():
        clip = clip if moving else clip[:, -1:]
        masks = policy.masks(clip.reshape(-1, *clip.shape[2:]).transpose(0, 3, 1, 2))
        if masks is None:
            raise InputError(f"--policy: {policy.settings.algorithm} has no masks to show. `masker` and `madi` have.")
        yield "\n+".join(shift[-33:] for shift in domain.split("+")), clip
        yield "its masks", masks[..., None].repeat(3, axis=3).reshape(clip.shape)


def _as_batch(clip: np.ndarray) -> torch.Tensor:
    """One sample per episode, with its steps as the stack, so that a clip keeps one draw throughout."""
    return torch.from_numpy(np.ascontiguousarray(clip.transpose(0, 1, 4, 2, 3))).flatten(1, 2)


def _as_pictures(images: torch.Tensor, like: np.ndarray) -> np.ndarray:
    return (images.clamp(0, 1) * 255).round().byte().unflatten(1, (like.shape[1], 3)).permute(0, 1, 3, 4, 2).numpy()


def _augmented(settings: Settings, clip: np.ndarray, seen: set[object], view: object) -> Iterator[Strip]:
    """Each stage that no earlier arm has shown."""

    def is_new(*stage: object) -> bool:
        new = (view, *stage) not in seen
        seen.add((view, *stage))
        return new

    generator, srm, method = torch.Generator().manual_seed(0), settings.srm, build_method(settings)
    images, strong = to_float(_as_batch(clip)), ""
    if isinstance(method, SacMethod):
        images = to_float(method.weak_view(_as_batch(clip), generator))
        if method.weak != "none" and is_new(method.weak):
            yield method.weak, _as_pictures(images, clip)
        if method.strong:
            strong = method.sac.strong
            overlay = torch.from_numpy(overlay_pictures(settings, 100)) if settings.uses_overlay else None
            images = method.strong_view(images, overlay, generator)
            if is_new(strong, type(method).strong_view, settings.data.overlay, str(settings.options)):
                yield strong[-34:], _as_pictures(images, clip)
    if settings.sees_target and is_new(settings.target):
        yield "target buffer", _as_pictures(_target_pictures(settings).repeat(1, clip.shape[1], 1, 1), clip)
    for strategy in srm.strategy if srm else ():
        assert srm
        if is_new(strong, always := replace(srm, probability=1.0, strategy=(strategy,))):
            rng = np.random.default_rng(0)
            target = _target_pictures(settings) if settings.sees_target else images
            masks = [draw_mask(always, images, rng, target.clone) for _ in range(EPISODES)]
            masked = torch.stack([mask(images)[index] for index, mask in enumerate(masks) if mask])
            pictures = _as_pictures(masked, clip)
            corner = pictures.shape[2] // 3
            for picture, mask in zip(pictures, filter(None, masks), strict=True):
                ring = Image.fromarray(np.fft.fftshift(mask.ring).astype(np.uint8) * 255)
                picture[:, :corner, :corner] = np.asarray(ring.resize((corner, corner), Image.Resampling.BOX))[
                    ..., None
                ]
            outer = f"r2 {shown(srm.r2)}" if srm.width is None else f"width {shown(srm.width)}"
            yield f"SRM {strategy} (inset: its ring)\nr1 {shown(srm.r1)}, {outer}", pictures


def _target_pictures(settings: Settings) -> torch.Tensor:
    observations = gather_observations(replace(settings, target=replace(settings.target, size=200)), "target")
    chosen = torch.from_numpy(observations[np.arange(EPISODES) % len(observations), -3:])
    return to_float(center_crop(chosen, settings.observation.size))


def _sheet(strips: list[Strip], step: int) -> Image.Image:
    sheet = Image.new("RGB", (LABEL_WIDTH + EPISODES * (TILE + 3), len(strips) * (TILE + 3)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for row, (label, pictures) in enumerate(strips):
        pen.multiline_text((6, row * (TILE + 3) + TILE // 2), label, "black", font, anchor="lm")
        for column, picture in enumerate(pictures[:, step]):
            tile = Image.fromarray(picture).resize((TILE, TILE), Image.Resampling.NEAREST)
            sheet.paste(tile, (LABEL_WIDTH + column * (TILE + 3), row * (TILE + 3)))
    return sheet
