"""The strong augmentations. Each treats all RGB frames of a stack alike."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from shiftlab.augment.spatial import large_shift, random_rotation, random_shift
from shiftlab.settings.schema import Sac


def strong_view(sac: Sac, images: Tensor, overlay: Tensor | None, generator: torch.Generator | None) -> Tensor:
    """The built-in augmentation that `sac.strong` names."""

    def pictures(count: int, size: int) -> Tensor:
        assert overlay is not None
        return random_cutouts(overlay, count, size, generator) if sac.overlay_crop else overlay

    def conv(part: Tensor) -> Tensor:
        return random_conv(part, generator, sac.conv_kernel)

    def still(part: Tensor) -> Tensor:
        chosen = pictures(len(part), size)
        return blend(part, chosen, opacity) if sac.overlay_crop else random_overlay(part, chosen, generator, opacity)

    count, size, opacity = len(images), images.shape[-1], sac.overlay_opacity
    if sac.strong == "conv":
        return conv(images)
    if sac.strong == "overlay":
        return still(images)
    if sac.strong == "moving_overlay":
        return moving_overlay(images, pictures(count, size), generator, opacity)
    if sac.strong == "sliding_overlay":
        return sliding_overlay(images, pictures(count, size * 10 // 7), generator, opacity)
    # The rest share the samples out among several views. A batch is in random order.
    if sac.strong == "mixed":
        chosen, (first, second) = pictures(count, size), images.tensor_split(2)
        return torch.cat([conv(first), moving_overlay(second, chosen, generator, opacity)])
    turned, moved = partial(random_rotation, generator=generator), partial(large_shift, generator=generator)
    views: list[Callable[[Tensor], Tensor]] = [turned, moved, lambda part: moved(turned(part))]
    if sac.strong == "all":
        views += [conv, still, lambda part: still(conv(part))]
    return torch.cat(
        [view(part) for view, part in zip(views, images.tensor_split(len(views)), strict=True) if len(part)]
    )


def random_conv(images: Tensor, generator: torch.Generator | None, kernel: int = 3) -> Tensor:
    """sigmoid(K ∗ o), with one N(0, 1) 3×3 kernel K from RGB to RGB per sample.

    With `kernel` 1, K is the sum of those nine taps. That is what they amount to on a picture a third the size.
    """
    count, channels, height, width = images.shape
    if kernel == 1:
        mixing = 3 * torch.randn(count, 1, 3, 3, generator=generator, device=images.device).to(images.dtype)
        return (mixing @ images.reshape(count, -1, 3, height * width)).sigmoid_().view(images.shape)
    kernels = torch.randn(count, 1, 3, 3, 3, 3, generator=generator, device=images.device).to(images.dtype)
    # Grouped convolutions are slow with three channels a group. One product applies all three rows of K instead.
    frames = F.pad(images, [1] * 4, mode="replicate").unflatten(1, (-1, 3))
    shifted = torch.stack([frames[..., left : left + width] for left in range(3)], dim=3).flatten(2, 3).flatten(3)
    by_row = kernels.movedim(4, 2).flatten(4).flatten(2, 3) @ shifted
    top, middle, bottom = by_row.view(count, channels // 3, 3, 3, height + 2, width).unbind(2)
    return (top[..., :-2, :] + middle[..., 1:-1, :]).add_(bottom[..., 2:, :]).sigmoid_().flatten(1, 2)


def random_overlay(images: Tensor, pictures: Tensor, generator: torch.Generator | None, opacity: float = 0.5) -> Tensor:
    """A blend with one of the uint8 `pictures` (M, 3, H, W) per sample."""
    chosen = torch.randint(len(pictures), (len(images),), generator=generator, device=images.device)
    return blend(images, pictures.index_select(0, chosen), opacity)


def blend(images: Tensor, pictures: Tensor, opacity: float) -> Tensor:
    """Each sample's frames with its own uint8 picture."""
    return images.unflatten(1, (-1, 3)).lerp(pictures[:, None] / 255, opacity).flatten(1, 2)


def random_cutouts(pictures: Tensor, count: int, size: int, generator: torch.Generator | None) -> Tensor:
    """`count` uint8 pictures, each cropped, stretched and flipped at random, as the benchmark loads Places365.

    A crop has 8% to 100% of the area, and sides in a ratio of 3:4 to 4:3. The first of ten draws that fits is taken.
    """
    device = pictures.device
    chosen = torch.randint(len(pictures), (count,), generator=generator, device=device)
    areas, ratios = torch.rand(2, count, 10, generator=generator, device=device)
    areas, ratios = 0.08 + 0.92 * areas, (4 / 3) ** (2 * ratios - 1)
    sides = torch.stack([areas * ratios, areas / ratios], dim=-1).sqrt()
    first_fit = (sides <= 1).all(-1).byte().argmax(1)
    sides = sides[torch.arange(count, device=device), first_fit].clamp(max=1)
    across, down, coin = torch.rand(3, count, generator=generator, device=device)
    centers = (2 * torch.stack([across, down], dim=-1) - 1) * (1 - sides)
    scales = sides * torch.stack([torch.where(coin < 0.5, -1.0, 1.0), torch.ones_like(coin)], dim=-1)
    transforms = torch.cat([scales.diag_embed(), centers[..., None]], dim=-1)
    grid = F.affine_grid(transforms, [count, 3, size, size], align_corners=False)
    cutouts = F.grid_sample(pictures.index_select(0, chosen).float(), grid, padding_mode="border", align_corners=False)
    return cutouts.round().byte()


def moving_overlay(images: Tensor, pictures: Tensor, generator: torch.Generator | None, opacity: float = 0.5) -> Tensor:
    """As `random_overlay`, but shifted anew in each frame: what moves need not be what matters."""
    chosen = torch.randint(len(pictures), (len(images),), generator=generator, device=images.device)
    per_frame = pictures.index_select(0, chosen.repeat_interleave(images.shape[1] // 3))
    overlays = random_shift(per_frame, max(images.shape[3] // 21, 1), generator)  # 4 pixels at 84×84
    return images.lerp(overlays.view(images.shape) / 255, opacity)


def sliding_overlay(
    images: Tensor, pictures: Tensor, generator: torch.Generator | None, opacity: float = 0.5
) -> Tensor:
    """SimGRL's overlay: a window that slides over a larger picture, at one velocity per sample.

    At 84×84 with three frames, the picture has 120 pixels and the window moves by up to 6 a frame.
    """
    (count, channels, size, _), device = images.shape, images.device
    frames, fastest = channels // 3, max(round(size / 14), 1)
    margin = frames * fastest
    chosen = pictures.index_select(0, torch.randint(len(pictures), (count,), generator=generator, device=device))
    large = F.interpolate(chosen / 255, size + 2 * margin, mode="bilinear")
    velocities = torch.randint(-fastest, fastest + 1, (2, count, 1), generator=generator, device=device)
    tops, lefts = margin + velocities * torch.arange(frames, device=device)
    windows = large.unfold(2, size, 1).unfold(3, size, 1)[torch.arange(count, device=device)[:, None], :, tops, lefts]
    return images.lerp(windows.flatten(1, 2).to(images.dtype), opacity)


def procedural_pictures(count: int, size: int, generator: torch.Generator) -> Tensor:
    """Stand-ins for photos: "dead leaves", overlapping shaded boxes of all scales. No test domain draws these."""

    def uniform(*shape: int) -> Tensor:
        return torch.rand(count, *shape, generator=generator)

    axis = torch.linspace(0, 1, size)
    leaves = 24
    topmost = torch.zeros(count, size, size, dtype=torch.uint8)
    for leaf in range(1, leaves):
        spans = (axis - uniform(2, 1)).abs() < (0.2 + uniform(2, 1)) * 0.6 / leaf**0.6
        topmost.masked_fill_(spans[:, 0, :, None] & spans[:, 1, None, :], leaf)
    colours = uniform(1, leaves).lerp(uniform(3, leaves), 0.6)
    flat = colours.gather(2, topmost.flatten(1).long()[:, None].expand(-1, 3, -1)).unflatten(2, (size, size))
    shading = F.interpolate(uniform(3, 4, 4) * 0.4 - 0.2, size=size, mode="bilinear")
    return flat.add_(shading).clamp_(0, 1).mul_(255).byte()
