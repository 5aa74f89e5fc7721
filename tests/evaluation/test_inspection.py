import html

import numpy as np
import pytest
import torch
from PIL import Image

from shiftlab.evaluation import probes
from shiftlab.store.inspections import read_inspection
from shiftlab.store.location import Location
from shiftlab.store.records import Sweep
from support.command import in_process


def test_a_policy_that_reads_one_band_is_sensitive_in_that_ring_alone():
    wave = torch.cos(2 * torch.pi * 0.25 * torch.arange(32)).expand(32, 32)
    found = probes.frequency_sensitivity(
        lambda images: (images[:, 0] * wave).sum((1, 2))[:, None], torch.rand(50, 6, 32, 32)
    )
    rings = probes.rings_of(32)
    ring = list(rings).index((0.23, 0.29))
    # The ring's power is spread evenly over its bins, and the wave reads two of them.
    expected = probes.DISTURBANCE * 32 * wave.norm().item() / np.sqrt(rings[0.23, 0.29].sum())
    assert found[ring] == pytest.approx(expected, rel=0.15) and np.delete(found, ring).max() < 1e-3 * found[ring]
    assert probes.energy_by_ring(wave.numpy()) == pytest.approx(np.eye(len(rings))[ring], abs=1e-6)


def test_saliency_is_each_pixels_share_of_the_gradient():
    maps = probes.saliency(lambda x: torch.stack([3 * x[:, 0, 1, 2], -x[:, 4, 0, 0]], dim=1), torch.rand(2, 6, 4, 4))
    assert maps[:, 1, 2].tolist() == [0.75] * 2 and maps[:, 0, 0].tolist() == [0.25] * 2


def test_inspect_replays_the_recorded_episodes_and_adds_to_the_page(tmp_path):
    (spec := tmp_path / "s.yaml").write_text("env: support.toys:sides\neval: {domains: ['noise:0.004'], episodes: 7}")
    in_process("run", spec, "frames=30", "warmup_steps=20", "observation.size=16", "--out", out := tmp_path / "out")
    printed = in_process("inspect", out, whole_report=True)
    (trial,) = Sweep.read(Location.of(out)).trials()
    found, scores = read_inspection(trial, "noise:0.004"), trial.scores(trial.final_frames, "noise:0.004")
    assert found.returns == pytest.approx(np.sort(scores.returns)[[6, 3, 0]], abs=1e-5)
    assert np.abs(found.pictures.astype(int) - read_inspection(trial, "train").pictures).max() <= 1
    assert 0.25 <= found.on_body[1] <= 0.5 and f"{found.on_body[0]:.1%}" in printed
    assert Image.open(trial.media("train", ".worst.webp").uri).size == (504, 252)
    page = html.unescape((out / "report/index.html").read_text())
    assert all(words in page for words in ("Saliency", "Frequency sensitivity", "median, return"))
    assert 0 < scores.changed < 0.02 and f"changes only {scores.changed:.1%} of pixel values" in page
