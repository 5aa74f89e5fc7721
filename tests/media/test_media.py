import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image

import shiftlab
from shiftlab.errors import InputError
from shiftlab.media.files import count_frames, list_media, read_frames, refuse_damaged, sample_pictures
from shiftlab.sweep.preflight import check_trials
from support.media import flat_frames, write_clip
from support.training import settings_of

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
    "array",
    [
        UPRIGHT,
        UPRIGHT[None],
        UPRIGHT[None] / 255,
        UPRIGHT[None, ..., 0],
        UPRIGHT[..., :1],
        UPRIGHT.transpose(2, 0, 1),
        UPRIGHT.transpose(2, 0, 1)[None],
        UPRIGHT.astype(np.uint16) * 257,
    ],
)
def test_arrays_in_the_usual_layouts(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "a.npz", array)
    assert_upright(tmp_path / "a.npy")
    assert_upright(tmp_path / "a.npz")
    assert count_frames(tmp_path / "a.npy") == 1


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


@pytest.mark.parametrize("values", [UPRIGHT[..., 0] / np.float32(255), UPRIGHT[..., 0].astype(np.int32)])
def test_float_and_32_bit_tiffs(tmp_path, values):
    Image.fromarray(values).save(tmp_path / "a.tif")
    assert_upright(tmp_path / "a.tif")


def test_floats_that_overshoot_one_are_not_taken_for_bytes(tmp_path):
    values = UPRIGHT / 255
    values[-1, -1], values[0, -1] = 1.0000001, -0.01
    np.save(tmp_path / "a.npy", values)
    assert_upright(tmp_path / "a.npy")


def test_a_depth_that_would_look_black_is_refused(tmp_path):
    Image.fromarray(UPRIGHT[..., 0].astype(np.uint16) * 4).save(tmp_path / "grey.png")
    with pytest.raises(InputError, match="holds 10 bits of the 16"):
        refuse_damaged(tmp_path / "grey.png")
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 96, 64, "rgb48be"
    packets = encoder.encode(av.VideoFrame.from_ndarray(UPRIGHT.astype(np.uint16) * 4, "rgb48be")) + encoder.encode()
    (tmp_path / "color.png").write_bytes(bytes(packets[0]))
    with pytest.raises(InputError, match="16 bits a colour but uses at most 12"):
        refuse_damaged(tmp_path / "color.png")


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.gif", "a.webp", "a.avif"])
def test_every_page_of_an_animation_is_a_frame(tmp_path, name):
    first, *others = map(Image.fromarray, flat_frames([30, 130, 230]))
    first.save(tmp_path / name, save_all=True, append_images=others)
    np.testing.assert_allclose([frame.mean() for frame in read_frames(tmp_path / name, 4)], [30, 130, 230], atol=2)


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_a_mirrored_clip_is_shown_as_ffmpeg_shows_it(tmp_path, turns):
    stored = np.rot90(UPRIGHT[:, ::-1], -turns)  # FFmpeg turns first, and then mirrors
    assert_upright(write_clip(tmp_path / "a.mp4", stored[None].repeat(3, 0), 90 * turns, mirrored=True))


@pytest.mark.parametrize("name, codec, pixels", [("a.mov", "qtrle", "argb"), ("a.webm", "libvpx-vp9", "yuva420p")])
def test_transparent_parts_of_a_video_are_black(tmp_path, name, codec, pixels):
    frames = np.full((2, 32, 32, 4), 200, np.uint8)
    frames[:, :16, :, 3], frames[:, 16:, :, 3] = 255, 0
    clip = write_clip(tmp_path / name, frames, codec=codec, pixel_format=pixels)
    np.testing.assert_allclose(next(read_frames(clip, 8))[[1, 6], 4].mean(-1), [200, 0], atol=4)


@pytest.mark.parametrize("name, options", [("a.mkv", {}), ("a.avi", {}), ("a.mp4", {"movflags": "faststart"})])
def test_a_video_that_is_cut_short_is_refused_before_training(tmp_path, name, options):
    noise = np.random.default_rng(0).integers(256, size=(30, 32, 32, 3), dtype=np.uint8)
    clip = write_clip(tmp_path / name, noise, **options)
    refuse_damaged(clip)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=f"{name}: .*cut short"):
        check_trials([(settings_of(), [f"video:{clip}"])])


@pytest.mark.parametrize("use", ["background", "overlay"])
def test_a_damaged_file_past_the_first_thousand_is_refused_before_training(tmp_path, use):
    PICTURE.resize((8, 8)).save(first := tmp_path / "a.png")
    for number in range(1000):
        (tmp_path / f"copy{number}.png").hardlink_to(first)
    (tmp_path / "z.png").write_bytes(first.read_bytes()[:50])
    overlay = {"algorithm": "svea", "sac.strong": "overlay", "data.overlay": str(tmp_path)}
    trial = (settings_of(**overlay), []) if use == "overlay" else (settings_of(), [f"video:{tmp_path}"])
    with pytest.raises(InputError, match=r"z\.png"):
        check_trials([trial])


def test_a_shift_of_a_training_background_is_no_leak(tmp_path):
    PICTURE.save(tmp_path / "a.png")
    settings = settings_of(train_domain=f"video:{tmp_path}")
    check_trials([(settings, ["noise:0.5"])])
    with pytest.raises(InputError, match="Keep them apart"):
        check_trials([(settings, [f"video:{tmp_path}/a.png"])])


def test_linked_folders_are_read_once(tmp_path):
    for folder in ("mine", "elsewhere"):
        (tmp_path / folder).mkdir()
        PICTURE.save(tmp_path / folder / "a.png")
    for link, target in (("linked", "elsewhere"), ("twice", "elsewhere"), ("loop", "mine"), ("up", ".")):
        (tmp_path / "mine" / link).symlink_to(tmp_path / target)
    assert list_media(tmp_path / "mine") == [tmp_path / "mine/a.png", tmp_path / "mine/linked/a.png"]


@pytest.mark.parametrize("color", ["black", "red"])
def test_target_pictures_that_show_nothing_are_refused(tmp_path, color):
    Image.new("RGB", (20, 20), color).save(tmp_path / "a.jpg")
    settings = settings_of(algorithm="wappo", target={"pictures": str(tmp_path)})
    with pytest.raises(InputError, match="shows nothing"):
        check_trials([(settings, [])])
