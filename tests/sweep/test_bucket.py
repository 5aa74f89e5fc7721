import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import boto3
import pandas as pd
import pytest
from moto.server import ThreadedMotoServer

from shiftlab.errors import InputError
from shiftlab.store import location
from shiftlab.store.location import Location
from shiftlab.store.lock import live_driver, sole_driver
from support.command import in_process, shiftlab

SECRET = "a-secret-that-no-record-may-hold"


@pytest.fixture
def bucket(monkeypatch):
    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    location._bucket.cache_clear()
    yield boto3.resource("s3", region_name="us-east-1").create_bucket(Bucket="lab")
    server.stop()


@pytest.mark.slow
def test_run_status_eval_and_report_work_on_a_bucket(bucket, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spec.yaml").write_text("{env: visual-cartpole, num_envs: 2, frames: 1000}")
    shiftlab("run", "spec.yaml", "--out", "s3://lab/sweep")
    assert "1 done" in in_process("status", "s3://lab/sweep")
    in_process("eval", "s3://lab/sweep", "--domain", "look:9")
    files = {item.key: item.get()["Body"].read() for item in bucket.objects.all()}
    assert list(pd.read_csv(io.BytesIO(files["sweep/report/summary.csv"])).domain) == ["train", "target", "look:9"]
    assert not any(SECRET.encode() in content for content in files.values())
    assert [path.name for path in tmp_path.iterdir()] == ["spec.yaml"]


@pytest.mark.parametrize("later", [{"a": 1}, {"a": "x" * 100}, None])
def test_a_record_that_changes_while_it_is_read_is_not_damaged(bucket, monkeypatch, later):
    (place := Location.of("s3://lab/live/progress.json")).write_json({"a": "x" * 20})
    filesystem, path = place.in_bucket()

    class ChangesOnceOpened:
        def open_input_file(self, path):
            stream = filesystem.open_input_file(path)
            monkeypatch.setattr(Location, "in_bucket", lambda _: (filesystem, path))
            self.open_input_file = filesystem.open_input_file
            place.write_json(later) if later else place.delete()
            return stream

    monkeypatch.setattr(Location, "in_bucket", lambda _: (ChangesOnceOpened(), path))
    assert place.read_json() == later


def test_of_two_drivers_that_start_together_only_one_gets_the_lease(bucket, monkeypatch):
    place, together, write = Location.of("s3://lab/contested"), threading.Barrier(2), Location.write_json
    waited = {threading.get_ident()}

    def write_together(self, value):
        if threading.get_ident() not in waited:
            waited.add(threading.get_ident())
            together.wait(60)
        write(self, value)

    def claim(stack):
        with suppress(InputError):
            stack.enter_context(sole_driver(place))
            return True
        return False

    monkeypatch.setattr(Location, "write_json", write_together)
    with ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(claim, [stack, stack])) <= 1
    with sole_driver(place):
        assert live_driver(place)
    assert live_driver(place) is None
