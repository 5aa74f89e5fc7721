import av
import numpy as np
import pytest
import torch
from PIL import Image

from shiftlab.media import clips, videos
from shiftlab.media.clips import clip_length, list_clips, read_clip
from shiftlab.media.files import content_hash, fingerprint
from support.media import flat_frames, write_clip


def write_frames(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        Image.new("L", (8, 8), 20 * index).save(folder / name)
    return folder


def levels(frames):
    return frames.mean((1, 2, 3))


@pytest.mark.parametrize("size", [32, 84, 200])
def test_backgrounds_are_shrunk_as_the_benchmark_shrinks_them(tmp_path, size):
    clip = write_clip(tmp_path / "a.mp4", np.random.default_rng(0).integers(256, size=(2, 120, 176, 3), dtype=np.uint8))
    with av.open(str(clip)) as container:
        full = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    small = torch.nn.functional.interpolate(
        torch.from_numpy(full).permute(0, 3, 1, 2) / 255, (size, size), mode="bilinear", align_corners=False
    )
    difference = read_clip(clip, size, 0, 5).astype(int) - (small * 255).byte().permute(0, 2, 3, 1).numpy()
    assert abs(difference).max() <= 1  # torch's own kernels differ by this much, where a value is nearly whole
    assert (difference == 0).mean() > 0.99


def test_shrinking_skips_pixels_and_cuts_off_fractions():
    row = np.array([255, 10, 13, 255, 0, 100, 103, 0], np.uint8)
    assert clips.shrink(np.tile(row[:, None], (8, 1, 3)), 2)[..., 0].tolist() == [[11, 101], [11, 101]]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.mts"])
def test_a_video_is_read_from_any_frame(tmp_path, name):
    clip = write_clip(tmp_path / name, flat_frames(range(0, 240, 6)))
    assert clip_length(clip) == 40
    for start in (0, 1, 11, 12, 13, 25, 38, 40):
        np.testing.assert_allclose(levels(read_clip(clip, 4, start, 3)), 6 * np.arange(40)[start : start + 3], atol=2.5)


def test_a_title_that_is_not_utf_8_does_not_hide_the_frames(tmp_path):
    file = write_clip(tmp_path / "clip.mp4", flat_frames([10, 200]))
    assert b"VideoHandler" in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(b"VideoHandler", "VidéoHandler".encode("latin-1")))
    assert clip_length(list_clips(file)[0]) == 2


def test_a_late_start_decodes_only_from_the_keyframe_before_it(tmp_path, monkeypatch):
    clip, decode, decoded = write_clip(tmp_path / "a.mp4", flat_frames(range(200))), videos._decode_packets, []

    def counting(container):
        for frame in decode(container):
            decoded.append(frame)
            yield frame

    monkeypatch.setattr(videos, "_decode_packets", counting)
    read_clip(clip, 4, 185, 2)
    assert len(decoded) == 7  # 180 to 186


@pytest.mark.parametrize("pattern", ["{:05}.jpg", "{}.png", "frame_{}.png"])
def test_a_folder_of_numbered_frames_is_one_clip(tmp_path, pattern):
    names = [pattern.format(number) for number in range(12)]
    bear, camel = write_frames(tmp_path / "bear", names), write_frames(tmp_path / "camel", names[:3])
    assert list_clips(tmp_path) == [bear, camel]
    assert list_clips(bear) == [bear]
    assert clip_length(bear) == 12
    np.testing.assert_allclose(levels(read_clip(bear, 4, 8, 10)), [160, 180, 200, 220], atol=1)
    before = fingerprint([bear])
    assert content_hash(write_frames(tmp_path / "copy", names)) == content_hash(bear)
    Image.new("L", (8, 8), 255).save(bear / names[5])
    assert fingerprint([bear]) != before


@pytest.mark.parametrize(
    "names",
    [
        ["IMG_0001.jpg", "IMG_0002.jpg", "IMG_0003.jpg"],
        ["Places365_val_00000001.jpg", "Places365_val_00000002.jpg", "Places365_val_00000003.jpg"],
        ["000139.jpg", "000285.jpg", "000632.jpg"],
        ["1.jpg", "2.jpg", "3.jpg", "cat.jpg"],
    ],
)
def test_numbered_photos_stay_stills(tmp_path, names):
    assert [clip.name for clip in list_clips(write_frames(tmp_path, names))] == names


def test_photos_of_several_sizes_stay_stills(tmp_path):
    Image.new("L", (9, 8)).save(write_frames(tmp_path, ["1.png", "2.png"]) / "3.png")
    assert [clip_length(clip) for clip in list_clips(tmp_path)] == [1, 1, 1]


def test_the_cache_keeps_the_latest_clips_within_its_bound(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "MAX_CACHED_BYTES", 2 * 4 * 4 * 3)
    clip = write_frames(tmp_path, ["0.png", "1.png", "2.png"])
    first, second, _ = (read_clip(clip, 4, start, 1) for start in range(3))
    assert read_clip(clip, 4, 1, 1) is second
    assert read_clip(clip, 4, 0, 1) is not first
