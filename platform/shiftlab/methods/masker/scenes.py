"""Training pictures in which all but the body has changed. No test domain draws these."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

CANVASES, CANVAS_SIDE, LEAVES = 256, 128, 96


class Scenes:
    """Each call takes float clips (N, T, 3, H, W) and their masks (N, T, 1, H, W). A clip keeps one look."""

    def __init__(self, generator: torch.Generator) -> None:
        self.generator = generator
        self.canvases = torch.cat([self._dead_leaves(CANVASES // 8) for _ in range(8)])

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * torch.rand(shape, generator=self.generator, device=self.generator.device)

    def _dead_leaves(self, count: int) -> Tensor:
        """Overlapping boxes and bars of all sizes, large ones first, under smooth shading."""
        device = self.generator.device
        axis = torch.linspace(0, 1, CANVAS_SIDE, device=device)
        topmost = torch.zeros(count, CANVAS_SIDE, CANVAS_SIDE, dtype=torch.uint8, device=device)
        leaves = self.uniform(0.05, 1, count, 1, 1) * LEAVES  # real scenes have empty walls as well as clutter
        for leaf in range(1, LEAVES):
            across, down = axis - self.uniform(0, 1, count, 1, 1), axis[:, None] - self.uniform(0, 1, count, 1, 1)
            angle = self.uniform(-math.pi, math.pi, count, 1, 1) * (leaf % 2)
            length, width = self.uniform(-2.5, 0.7, 2, count, 1, 1).exp() * 0.6 / leaf**0.45
            along, athwart = across * angle.cos() + down * angle.sin(), down * angle.cos() - across * angle.sin()
            if leaf % 4 < 2:  # a long thin bar, which is what a limb is most easily mistaken for
                length, width = 3 * length, self.uniform(0.003, 0.02, count, 1, 1)
            topmost.masked_fill_((along.abs() < length) & (athwart.abs() < width) & (leaf < leaves), leaf)
        colors = self.uniform(0, 1, count, 1, LEAVES).lerp(self.uniform(0, 1, count, 3, LEAVES), 0.5)
        flat = colors.gather(2, topmost.flatten(1).long()[:, None].expand(-1, 3, -1)).unflatten(2, topmost.shape[1:])
        for cells, depth in ((5, 0.2), (24, 0.08)):
            flat += F.interpolate(self.uniform(-depth, depth, count, 1, cells, cells), CANVAS_SIDE, mode="bilinear")
        return flat

    def _drifting(self, pictures: Tensor, like: Tensor, zoom: Tensor, mode: str) -> Tensor:
        """A clip of the shape of `like` from each picture: turned, moved and stretched by `zoom` (2, N, 1)."""
        count, steps, _, size, _ = like.shape
        is_askew = self.uniform(0, 1, count, 1).round()  # half of the time, edges stay level or upright
        turns = self.uniform(-2, 2, count, 1).round() + is_askew * self.uniform(-0.5, 0.5, count, 1)
        angle = (turns * math.pi / 2).expand(-1, steps)
        drift = self.uniform(-0.02, 0.02, 2, count, 1) * torch.arange(steps, device=like.device)
        across, down = self.uniform(-0.6, 0.6, 2, count, 1) + drift
        cos, sin = zoom * angle.cos(), zoom * angle.sin()
        transforms = torch.stack([cos[0], -sin[0], across, sin[1], cos[1], down], dim=-1).view(-1, 2, 3)
        grid = F.affine_grid(transforms, [count * steps, 3, size, size], align_corners=False)
        seen = F.grid_sample(pictures, grid.view(count, -1, size, 2), mode, "reflection", align_corners=False)
        return seen.unflatten(2, (steps, size)).transpose(1, 2)

    def _clutter(self, clips: Tensor, body_color: Tensor) -> Tensor:
        """Leaves of any saturation and contrast. Half take the body's tint."""
        count, steps, _, size, _ = clips.shape
        canvases = self.canvases[self.uniform(0, CANVASES - 1, count).round().long()]
        zoom = self.uniform(-0.7, 0.7, count, 1).exp() * size / CANVAS_SIDE
        leaves = self._drifting(canvases, clips, zoom.expand(2, -1, -1), "bilinear")

        each = (count, 1, 1, 1, 1)
        grey = leaves.mean(2, keepdim=True)
        color = (leaves - grey) * self.uniform(0, 1.6, *each).square()
        grey = (grey - 0.5) * self.uniform(0.3, 1.5, *each) + self.uniform(0.25, 0.7, *each)
        grey = grey + self.uniform(-1, 1, count, steps, 1, size, size) * self.uniform(0, 0.4, *each).square()
        tint = body_color / body_color.mean(2, keepdim=True).clamp(min=0.01) - 1
        tint = tint * self.uniform(-1.2, 1.2, *each).clamp(min=0) + self.uniform(-0.15, 0.15, count, 1, 3, 1, 1)
        return grey * (1 + tint) + color

    def _with_decoys(self, background: Tensor, body: Tensor, masks: Tensor) -> Tensor:
        """Loose pieces of the body lie about, so that only the whole of its shape gives the real one away."""
        count, size = len(body), body.shape[-1]
        pieces = masks[:, 0] * (F.interpolate(self.uniform(-1, 1, count, 1, 7, 7), size, mode="bilinear") > 0)
        pictures = torch.cat([body[:, 0] * self.uniform(0.7, 1.2, count, 1, 1, 1), pieces], dim=1)
        decoys = self._drifting(pictures, body, self.uniform(-0.4, 0.4, 2, count, 1).exp(), "nearest")
        return background.lerp(decoys[:, :, :3], decoys[:, :, 3:])

    def on_clutter(self, clips: Tensor, masks: Tensor) -> Tensor:
        count, each = len(clips), (len(clips), 1, 1, 1, 1)
        # Wherever a body is cut out, its outline keeps some colour of what was behind it, and loses some pixels.
        outline = F.max_pool2d(1 - masks.flatten(0, 1), 3, stride=1, padding=1).view(masks.shape)
        body = clips.lerp(self.uniform(0, 1, count, 1, 3, 1, 1), outline * self.uniform(0, 0.4, *each))
        body = body * self.uniform(0.85, 1.15, *each)
        lost = self.uniform(0, 1, *masks.shape) < outline * self.uniform(-0.3, 0.3, *each)
        # A new background need not hide everything: rails and walls may stay.
        stays = self.uniform(0, 1, count, 1, 1, clips.shape[3], 1) < self.uniform(-0.2, 0.1, *each)
        background = torch.where(stays, clips, self._clutter(clips, _mean_color(clips, masks)))
        return self._with_decoys(background, body, masks).lerp(body, masks * ~lost).clamp_(0, 1)

    def recolored(self, clips: Tensor, masks: Tensor) -> Tensor:
        """The body, the scene's upper part and its lower part each move towards a colour of their own."""
        count, height = len(clips), clips.shape[3]
        is_lower = torch.linspace(0, 1, height, device=clips.device)[:, None] > self.uniform(0, 1, count, 1, 1, 1, 1)
        scene = torch.where(is_lower, self._repainted(clips, 1 - masks), self._repainted(clips, 1 - masks))
        return scene.lerp(self._repainted(clips, masks), masks).clamp_(0, 1)

    def _repainted(self, clips: Tensor, part: Tensor) -> Tensor:
        count, color = len(clips), _mean_color(clips, part)
        change = self.uniform(-0.6, 0.6, count, 1, 3, 1, 1) * self.uniform(0.1, 1, count, 1, 1, 1, 1)
        shade = clips.mean(2, keepdim=True) / color.mean(2, keepdim=True).clamp(min=0.05)
        return clips + change * shade.lerp(torch.ones_like(shade), self.uniform(-1, 1, count, 1, 1, 1, 1).clamp(min=0))


def _mean_color(clips: Tensor, part: Tensor) -> Tensor:
    axes = (1, 3, 4)
    return (clips * part).sum(axes, keepdim=True) / part.sum(axes, keepdim=True).clamp(min=1e-3)
