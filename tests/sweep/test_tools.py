"""The checks before a run, and the commands that need no training."""

import numpy as np
import pytest
from PIL import Image

from shiftlab.errors import InputError
from shiftlab.frequencies import bin_distances, shift_band
from shiftlab.sweep.grid import PlannedTrial
from shiftlab.sweep.preflight import check_trials
from shiftlab.tools import doctor
from shiftlab.tools.spectrum import write_spectrum
from support.command import in_process, shiftlab
from support.training import settings_of


@pytest.mark.parametrize(
    "given, words",
    [
        ({"env": "dmc/reacher-easy", "eval.domains": "synthetic_easy"}, "changes no pixel"),
        ({"eval.domains": "support.toys:idle_domain"}, "changes no pixel"),
        ({"eval.domains": "support.toys:grey_domain"}, r"must return uint8 \(84, 84, 3\)"),
        ({"eval.domains": "video_easy"}, "shiftlab data video_easy"),
        ({"env": "support.toys:float_pictures"}, "float64"),
        ({"env": "support.toys:state_vectors"}, r"shape \(16,\)"),
        ({"env": "support.toys:discrete_sides"}, "discrete"),
        ({"env": "support.toys:absent"}, "Cannot load"),
        ({"algorithm": "svea", "sac.strong": "support.toys:byte_range"}, "range 0 to 1"),
        ({"algorithm": "svea", "sac.strong": "support.toys:half_size"}, r"\(8, 9, 16, 16\)"),
        ({"algorithm": "wappo", "target.pictures": "no such folder"}, "does not exist"),
    ],
)
def test_what_would_spoil_a_run_is_named_before_it(given, words):
    settings = settings_of(**given)
    with pytest.raises(InputError, match=words):
        check_trials([(settings, settings.scored_domains)])


def test_a_training_picture_may_not_be_a_test_background(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("photos/a.png", "copy.png"):
        Image.new("RGB", (9, 9), "red").save(tmp_path / name)
    settings = settings_of(algorithm="svea", sac={"strong": "overlay"}, data={"overlay": str(tmp_path / "photos")})
    with pytest.raises(InputError, match="Keep them apart"):
        check_trials([(settings, [f"video:{tmp_path}/copy.png"])])


def test_spectrum_finds_shifts_whose_spectrum_is_known(tmp_path):
    settings = settings_of(env="support.toys:sides", eval={"domains": "support.toys:stripes"})
    (band,) = write_spectrum([PlannedTrial("", {}, settings)], tmp_path / "spectrum.png", 0.8)
    assert (band.r1, band.r2, band.energy) == pytest.approx((0.25, 0.251, 1))
    distances = bin_distances(64, 64)
    assert shift_band(1.0 * ((distances > 0.1) & (distances < 0.2)), 1) == pytest.approx((0.1, 0.2), abs=0.005)


def test_preview_shows_each_domain_and_augmentation(tmp_path):
    in_process("preview", "quickstart", "--out", tmp_path / "sheet.png")
    rows = np.asarray(Image.open(tmp_path / "sheet.png"))[:, 230:].reshape(-1, 131 * 6 * 131 * 3)
    assert len({row.tobytes() for row in rows}) == 3 + 1 + 3  # domains, the shift, SRM's strategies


@pytest.mark.slow
def test_doctor_passes_here_and_gives_the_fix_for_a_broken_renderer(monkeypatch):
    assert "ok    rendering" in shiftlab("doctor")
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.setattr(doctor, "examine", lambda: [doctor.check_rendering()])
    assert "apt-get install libegl1" in in_process("doctor", status=1)


@pytest.mark.slow
def test_software_rendering_beside_an_idle_gpu_is_pointed_out(monkeypatch):
    monkeypatch.setattr(doctor, "gpu_names", lambda: ["GPU 0: Some card"])
    monkeypatch.setenv("LIBGL_ALWAYS_SOFTWARE", "1")
    idle, software = doctor.idle_gpu_notices(uses_gpu=False, renders=True)
    assert "resources.gpus=1" in idle and "in software" in software
