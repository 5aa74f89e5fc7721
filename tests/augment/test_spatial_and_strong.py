import numpy as np
import torch

from shiftlab.augment import center_crop, moving_overlay, random_conv, random_overlay, random_shift
from shiftlab.augment.strong import random_cutouts
from support import oracle


def rng():
    return torch.Generator().manual_seed(0)


def test_shift_takes_every_offset_of_the_padded_picture():
    picture = torch.arange(6 * 7 * 6, dtype=torch.uint8).view(6, 7, 6)
    padded = np.pad(picture.numpy(), ((0, 0), (2, 2), (2, 2)), "edge")
    windows = {padded[:, y : y + 7, x : x + 6].tobytes() for y in range(5) for x in range(5)}
    assert {shifted.numpy().tobytes() for shifted in random_shift(picture.repeat(400, 1, 1, 1), 2, rng())} == windows


def test_center_crop():
    assert center_crop(torch.arange(16).view(1, 1, 4, 4), 2).flatten().tolist() == [5, 6, 9, 10]


def test_batched_conv_and_overlay_match_the_plain_ones():
    images = torch.rand(5, 9, 11, 13, generator=rng())
    photos = torch.randint(256, (7, 3, 11, 13), dtype=torch.uint8, generator=rng())
    torch.testing.assert_close(random_conv(images, rng()), oracle.conv(images, rng()))
    torch.testing.assert_close(random_overlay(images, photos, rng()), oracle.overlay(images, photos, rng()))


def test_cutouts_are_the_benchmarks_crops_and_flips():
    ramp = torch.arange(256, dtype=torch.uint8).expand(256, -1)
    cutouts = random_cutouts(torch.stack([ramp, ramp.T, ramp])[None], 3000, 32, rng()).float()
    widths = (cutouts[:, 0, 0, -1] - cutouts[:, 0, 0, 0]) / 256 * 32 / 31
    heights = (cutouts[:, 1, -1, 0] - cutouts[:, 1, 0, 0]) / 256 * 32 / 31
    areas, ratios = widths.abs() * heights, widths.abs() / heights
    assert 0.47 < (widths < 0).float().mean() < 0.53
    assert 0.07 < areas.min() < 0.09 and 0.93 < areas.max() < 1.02 and 0.73 < ratios.min() < ratios.max() < 1.37
    assert abs(cutouts[:, :2].mean() - 127.5) < 2 and cutouts[:, 0].mean((1, 2)).std() > 20


def test_a_moving_overlay_shows_one_picture_per_sample_at_a_new_place_in_each_frame():
    photos = torch.randint(256, (2, 3, 21, 21), dtype=torch.uint8, generator=rng())
    padded = np.pad(photos.numpy(), ((0, 0), (0, 0), (1, 1), (1, 1)), "edge")
    windows = {padded[p, :, y : y + 21, x : x + 21].tobytes(): (p, y, x) for p, y, x in np.ndindex(2, 3, 3)}
    images = torch.rand(40, 9, 21, 21, generator=rng())
    overlays = ((2 * moving_overlay(images, photos, rng()) - images) * 255).round().byte().view(40, 3, -1)
    shown = np.array([[windows[frame.numpy().tobytes()] for frame in stack] for stack in overlays])
    assert (shown[..., 0] == shown[:, :1, 0]).all()
    assert (shown[:, 0] != shown[:, 1]).any(axis=1).mean() > 0.7  # 8 in 9
