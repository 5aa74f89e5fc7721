import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shiftlab.augment import spectrum_mask
from shiftlab.augment.srm import draw_mask, draw_radii
from shiftlab.settings.schema import Srm

shapes = st.tuples(st.integers(1, 4), st.integers(1, 6), st.integers(1, 21), st.integers(1, 21))
radii = st.lists(st.integers(0, 499), min_size=2, max_size=2, unique=True).map(
    lambda pair: (min(pair) / 1000 + 1e-5 * (min(pair) > 0), max(pair) / 1000 + 1e-5)
)
seeds = st.integers(0, 2**31)


def pictures(shape, seed=0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed))


def ring(height, width, r1, r2):
    distance = np.sqrt(np.fft.fftfreq(height)[:, None] ** 2 + np.fft.fftfreq(width) ** 2)
    return (r1 <= distance) & (distance <= r2)


@given(shapes, radii, st.booleans())
def test_values_match_numpy(shape, radii, filled):
    images, fill = pictures(shape), pictures(shape, 1) * filled
    expected = np.fft.ifft2(np.where(ring(*shape[2:], *radii), np.fft.fft2(fill.numpy()), np.fft.fft2(images.numpy())))
    np.testing.assert_allclose(spectrum_mask(images, *radii, fill if filled else None), expected.real, atol=1e-5)


def test_both_radii_belong_to_the_ring():
    wave = torch.cos(2 * torch.pi * 0.25 * torch.arange(8.0)).expand(1, 1, 8, 8)
    for r1, r2 in ((0.25, 0.3), (0.2, 0.25)):
        assert spectrum_mask(wave, r1, r2).abs().max() < 1e-5
    torch.testing.assert_close(spectrum_mask(wave, 0.26, 0.5), wave)


def test_radius_zero_takes_the_mean_and_nothing_is_clamped():
    masked = spectrum_mask(pictures((2, 3, 12, 12)), 0, 0.01)
    assert masked.mean((2, 3)).abs().max() < 1e-6 and masked.min() < -0.3


def test_the_input_is_left_alone_in_any_layout():
    images = pictures((2, 3, 10, 14)).contiguous(memory_format=torch.channels_last)
    before = images.clone()
    torch.testing.assert_close(spectrum_mask(images, 0.1, 0.3), spectrum_mask(before.contiguous(), 0.1, 0.3))
    assert torch.equal(images, before)


@pytest.mark.parametrize("r1, r2", [(0.3, 0.3), (0.4, 0.1), (-0.1, 0.2), (0.1, 0.6)])
def test_impossible_radii_are_refused(r1, r2):
    with pytest.raises(ValueError, match="Radii"):
        spectrum_mask(pictures((1, 1, 8, 8)), r1, r2)


@given(shapes, seeds)
def test_nothing_outside_the_ring_changes(shape, seed):
    images = pictures((shape[0] + 1, *shape[1:]))
    mask = draw_mask(Srm(probability=1), images, np.random.default_rng(seed))
    assert np.abs(np.fft.fft2((mask(images) - images).numpy()) * ~mask.ring).max() < 1e-3


@given(seeds)
def test_one_ring_and_fill_serve_a_stack_and_its_successor(seed):
    frames = pictures((4, 12, 15, 16))
    now, later = frames[:, :9], frames[:, 3:]
    mask = draw_mask(Srm(probability=1), now, np.random.default_rng(seed))
    torch.testing.assert_close(mask(now)[:, 3:], mask(later)[:, :6])


@given(st.integers(2, 9), seeds)
def test_a_partner_is_never_the_sample_itself(count, seed):
    mask = draw_mask(Srm(1, ("swap",)), pictures((count, 3, 8, 8)), np.random.default_rng(seed))
    assert (mask.partner != torch.arange(count)).all()


@pytest.mark.parametrize("measure, r2, fires", [("radii", 0.5, False), ("bins", 0.5, True), ("bins", 0.3, False)])
def test_the_swap_rule(measure, r2, fires):
    srm = Srm(1, ("swap",), r1=0.0, r2=r2, swap_measure=measure)
    mask = draw_mask(srm, pictures((4, 3, 32, 32)), np.random.default_rng(0))
    assert mask.label_source is (mask.partner if fires else None)


def test_a_target_picture_fills_every_frame_and_the_labels_stay():
    images, target = pictures((2, 9, 16, 16)), pictures((2, 3, 16, 16), 1)
    srm = Srm(1, ("swap",), r1=0.0, r2=0.5, swap_measure="bins", swap_from="target")
    mask = draw_mask(srm, images, np.random.default_rng(0), lambda: target)
    torch.testing.assert_close(mask(images), spectrum_mask(images, 0, 0.5, target.repeat(1, 3, 1, 1)))
    assert mask.label_source is None


def test_default_draws_follow_the_papers_algorithm():
    rng = np.random.default_rng(0)
    r1, r2 = np.array([draw_radii(Srm(), rng) for _ in range(4000)]).T
    assert (r1 <= r2).all()
    assert (r1.mean(), r2.mean()) == pytest.approx((0.25, 0.375), abs=0.01)
    masked = [draw_mask(Srm(), pictures((2, 3, 4, 4)), rng) is not None for _ in range(1000)]
    assert np.mean(masked) == pytest.approx(0.5, abs=0.05)


def test_the_released_codes_masks():
    rng = np.random.default_rng(0)
    r1, r2 = np.array([draw_radii(Srm(width=(0, 0.035)), rng) for _ in range(2000)]).T
    assert r2.max() == 0.5 and 0.034 < (r2 - r1).max() <= 0.035
    square = draw_mask(Srm(1, r1=0.2, r2=0.3, shape="square"), pictures((2, 3, 8, 8)), rng).ring
    assert square.sum() == 5**2 - 3**2 and square[2, 2]
