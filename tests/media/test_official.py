import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import shiftlab
from shiftlab.envs.domains import describe_domain
from shiftlab.errors import InputError
from shiftlab.media import fetching
from shiftlab.media.official import DATA_SETS, DataSet
from shiftlab.shifts.colors import official_colors
from support.media import write_clip
from support.training import settings_of


def quietly(*_):
    return None


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """It serves three clips of a data set with no known checksums, and cuts off the second once."""
    monkeypatch.setitem(DATA_SETS, "clips", DataSet("clips", "video*.mp4", 3))
    frames = np.random.default_rng(0).integers(256, size=(30, 96, 96, 3), dtype=np.uint8)
    content, requests = write_clip(tmp_path / "clip.mp4", frames).read_bytes(), []

    class Handler(BaseHTTPRequestHandler):
        log_message = quietly

        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            requests.append((self.path, start))
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(content) - start))
            self.end_headers()
            self.wfile.write(content[start : len(content) // 2 if len(requests) == 2 else None])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", requests, content
        server.shutdown()


def test_an_interrupted_download_goes_on_and_is_never_taken_for_a_subset(mirror):
    url, requests, content = mirror
    with pytest.raises(OSError, match="same command goes on"):
        fetching.obtain(["clips"], url, quietly)
    assert not DATA_SETS["clips"].present()
    fetching.obtain(["clips"], url, quietly)
    assert [(path[-5], start > 0) for path, start in requests] == [
        ("0", False),
        ("1", False),
        ("1", True),
        ("2", False),
    ]
    assert [file.read_bytes() for file in DATA_SETS["clips"].files()] == [content] * 3


def test_a_wrong_file_is_refused(mirror):
    with pytest.raises(InputError, match="checksum"):
        fetching.obtain(["color_hard"], mirror[0], quietly)
    assert not DATA_SETS["color_hard"].present()


def test_without_the_clips_the_command_is_named():
    with pytest.raises(InputError, match="shiftlab data video_hard"):
        shiftlab.make_env("dmc/walker-walk", "video_hard")


def test_imported_data_is_named_a_subset_and_changes_nothing_unasked(official_subset):
    def first_frame(domain, **settings):
        with shiftlab.make_env("dmc/walker-walk", domain, **settings) as env:
            return env.reset()[0]

    fitted = first_frame("color_hard")
    fetching.obtain([], str(official_subset), quietly)
    assert np.array_equal(first_frame("color_hard"), fitted)
    assert not np.array_equal(first_frame("color_hard", data={"colors": "official"}), fitted)
    assert np.std([scene.body[1] for scene in official_colors("color_hard")]) == pytest.approx(0.2, abs=0.03)
    assert describe_domain(settings_of(), "video_easy").startswith("SUBSET of the official data, 2 of 10")
    plain, easy, hard = map(first_frame, ("train", "video_easy", "video_hard"))
    assert np.array_equal(plain[:, -3:, :4], easy[:, -3:, :4]) and (plain != hard).mean() > (plain != easy).mean() > 0.1
