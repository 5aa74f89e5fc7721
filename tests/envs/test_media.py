import numpy as np
import pillow_heif
import pytest
from PIL import Image

import shiftlab
from shiftlab.envs.media import list_media, read_frames, sample_pictures
from shiftlab.errors import InputError
from support.media import write_clip

UPRIGHT = np.full((64, 96, 3), 40, np.uint8)
UPRIGHT[:32, :48] = 200
PICTURE = Image.fromarray(UPRIGHT)


def assert_upright(file):
    np.testing.assert_allclose(next(read_frames(file, 8))[1::5, 1::5].mean(-1), [[200, 40], [40, 40]], atol=4)


@pytest.mark.parametrize(
    "name, mode",
    [
        ("a.PNG", "L"),
        ("a.png", "RGBA"),
        ("a.png", "LA"),
        ("a.jpg", "CMYK"),
        ("a.tif", "RGB"),
        ("a.webp", "RGB"),
        ("a.heic", "RGB"),
    ],
)
def test_photos_as_people_save_them(tmp_path, name, mode):
    pillow_heif.register_heif_opener()
    PICTURE.convert(mode).save(tmp_path / name)
    assert_upright(tmp_path / name)


def test_sixteen_bit_grey_and_exif_rotation(tmp_path):
    Image.fromarray(UPRIGHT[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert_upright(tmp_path / "deep.png")
    exif = Image.Exif()
    exif[0x0112] = 6  # "turn me clockwise"
    PICTURE.rotate(90, expand=True).save(tmp_path / "sideways.jpg", exif=exif)
    assert_upright(tmp_path / "sideways.jpg")


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_a_phones_clip_is_turned_upright(tmp_path, turns):
    assert_upright(write_clip(tmp_path / "a.MOV", np.rot90(UPRIGHT, -turns)[None].repeat(3, 0), 90 * turns))


@pytest.mark.parametrize(
    "array", [UPRIGHT, UPRIGHT[None], UPRIGHT[None] / 255, UPRIGHT[None, ..., 0], UPRIGHT.transpose(2, 0, 1)[None]]
)
def test_arrays_in_the_usual_layouts(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "a.npz", array)
    assert_upright(tmp_path / "a.npy")
    assert_upright(tmp_path / "a.npz")


def test_stray_files_are_passed_over(tmp_path):
    (tmp_path / "day 1").mkdir()
    PICTURE.save(tmp_path / "day 1/a.jpg")
    for stray in ("notes.txt", "._a.jpg", "Thumbs.db", ".DS_Store"):
        (tmp_path / stray).write_text("no picture")
    assert sample_pictures(list_media(tmp_path), 16, 100).shape == (1, 3, 16, 16)


@pytest.mark.parametrize("name", ["a.jpg", "a.mp4", "a.npy", "a.npz"])
@pytest.mark.parametrize("content", [b"", b"not a picture"])
def test_a_broken_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        sample_pictures(list_media(tmp_path), 16, 10)


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no photo"):
        list_media(tmp_path)


def test_a_clip_plays_behind_the_agent_one_frame_a_step_and_loops(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", np.array([30, 130, 230], np.uint8).repeat(16 * 16 * 3).reshape(3, 16, 16, 3))
    with shiftlab.make_env("dmc/cartpole-swingup", f"video:{clip}") as env:
        seen = [env.reset()[0], *(env.step([0])[0] for _ in range(3))]
    np.testing.assert_allclose([frame[-1, [0, -1], 0] for frame in seen], [[v, v] for v in (30, 130, 230, 30)], atol=3)
