"""A per-pixel network that turns target pictures into source ones, after VR Goggles (Zhang et al., 2019)."""

import torch
from torch import Tensor, nn

from shiftlab.agents.hardware import seeded_init, torch_rng

STEPS, ORIENTING_STEPS, RATE = 1500, 300, 1e-2
PATCHES, PIXELS_PER_PATCH = 8, 1024


class Translator(nn.Module):
    """It sees one pixel's colour and nothing else, so it can undo a recolouring only. It starts as the identity."""

    def __init__(self) -> None:
        super().__init__()
        last = nn.Linear(32, 3)
        self.change = nn.Sequential(nn.Linear(3, 32), nn.LeakyReLU(), nn.Linear(32, 32), nn.LeakyReLU(), last)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)

    def recolor(self, colors: Tensor) -> Tensor:
        return colors + self.change(8 * (colors - 0.5))

    def forward(self, observations: Tensor) -> Tensor:
        """uint8 (N, 3 · frame_stack, H, W), in and out."""
        colors = observations.unflatten(1, (-1, 3)).permute(0, 1, 3, 4, 2).float() / 255
        translated = (self.recolor(colors).clamp(0, 1) * 255).round().to(torch.uint8)
        return translated.permute(0, 1, 4, 2, 3).flatten(1, 2)


def sorted_distance(source: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """Each feature's Wasserstein distance between two batches, averaged, with a weight on each of `target`'s terms."""
    ordered, order = target.sort(dim=0)
    return ((ordered - source.sort(dim=0).values).abs() * weights.expand_as(target).gather(0, order)).mean()


def fit_translator(source: Tensor, target: Tensor, seed: int) -> Translator:
    """Match each patch's sorted values over unpaired uint8 frames (N, 3, H, W) of the two looks.

    A thin limb is rare at any one position. Its pixels would be matched to background there, and so be painted out.
    Hence the patches, and the extra weight on rare colours.
    """
    with seeded_init(seed, "translator"):
        translator = Translator()
    generator, size = torch_rng(source.device, seed, "translator"), source.shape[-1]
    source, target = (frames.flatten(2).mT for frames in (source, target))
    # Half of the draws go to where the task happens, since most of a picture never changes.
    motion = source.float().std(0).mean(-1) + 1e-3
    interest = motion / motion.mean() + 1
    rarity = color_rarity(target)
    optimizer = torch.optim.Adam(translator.parameters(), RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    for step in range(STEPS):
        orienting = step < ORIENTING_STEPS
        drawn = torch.multinomial(interest, PATCHES * (PIXELS_PER_PATCH if orienting else 1), True, generator=generator)
        positions = drawn if orienting else _around(drawn, size, generator)
        wanted, seen = (
            frames[torch.randint(len(frames), positions.shape, generator=generator), positions]
            for frames in (source, target)
        )
        translated, weights = translator.recolor(seen / 255), rarity[_color_bin(seen), None]
        optimizer.zero_grad()
        # Sorting keeps a dark-on-light part dark even where the source has it light-on-dark. So each colour first
        # goes to the source's mean colour in the places where it appears, which lies on the right side.
        if orienting:
            (wanted / 255 - translated).square().mean().backward()
        else:
            sorted_distance(wanted / 255, translated, weights / weights.mean()).backward()
        optimizer.step()
        schedule.step()
    return translator


def _around(centers: Tensor, size: int, generator: torch.Generator) -> Tensor:
    """(PIXELS_PER_PATCH, centers) flat positions, each within an eighth of the picture from its centre."""
    offsets = torch.randint(-(size // 8), size // 8 + 1, (2, PIXELS_PER_PATCH, len(centers)), generator=generator)
    rows, columns = (torch.stack([centers // size, centers % size])[:, None] + offsets).clamp(0, size - 1)
    return rows * size + columns


def _color_bin(colors: Tensor) -> Tensor:
    red, green, blue = (colors // 16).int().unbind(-1)
    return 256 * red + 16 * green + blue


def color_rarity(frames: Tensor) -> Tensor:
    """A weight for each of 16³ bins of colour."""
    counts = _color_bin(frames).flatten().bincount(minlength=16**3)
    return (counts / counts.sum() + 5e-5) ** -0.7
