"""A per-pixel network that turns target pictures into source ones, after VR Goggles (Zhang et al., 2019)."""

import torch
from torch import Tensor, nn

from shiftlab.agents.build import seeded_init
from shiftlab.agents.hardware import torch_rng
from shiftlab.agents.ppo_losses import squared_distance

STEPS, FRAMES, POSITIONS, RATE = 1500, 64, 128, 1e-2
ORIENTING_STEPS = 300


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


def sorted_distance(source: Tensor, target: Tensor) -> Tensor:
    """Each feature's exact one-dimensional Wasserstein distance between two batches, averaged."""
    return (source.sort(dim=0).values - target.sort(dim=0).values).abs().mean()


def fit_translator(source: Tensor, target: Tensor, seed: int) -> Translator:
    """Match each position's sorted values over unpaired uint8 frames (N, 3, H, W) of the two looks."""
    with seeded_init(seed, "translator"):
        translator = Translator()
    generator = torch_rng(source.device, seed, "translator")
    source, target = (frames.flatten(2).transpose(1, 2) for frames in (source, target))
    # Half of the draws go to where the task happens, since most of a picture never changes.
    motion = source.float().std(0).mean(-1) + 1e-3
    weights = motion / motion.mean() + 1
    optimizer = torch.optim.Adam(translator.parameters(), RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    for step in range(STEPS):
        positions = torch.multinomial(weights, POSITIONS, replacement=True, generator=generator)
        wanted, seen = (
            frames[torch.randint(len(frames), (FRAMES, 1), generator=generator), positions] / 255
            for frames in (source, target)
        )
        optimizer.zero_grad()
        # Sorting keeps a dark-on-light part dark even where the source has it light-on-dark. So each colour first
        # goes to the source's mean colour in the places where it appears, which lies on the right side.
        distance = squared_distance if step < ORIENTING_STEPS else sorted_distance
        distance(wanted, translator.recolor(seen)).backward()
        optimizer.step()
        schedule.step()
    return translator
