import io

import boto3
import pandas as pd
from moto.server import ThreadedMotoServer

from support.command import shiftlab

SECRET = "a-secret-that-no-record-may-hold"


def test_run_status_eval_and_report_work_on_a_bucket(tmp_path, monkeypatch):
    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    try:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        bucket = boto3.resource("s3", region_name="us-east-1").create_bucket(Bucket="lab")
        (tmp_path / "spec.yaml").write_text("{env: visual-cartpole, num_envs: 2, frames: 1000}")
        shiftlab("run", "spec.yaml", "--out", "s3://lab/sweep")
        assert "1 done" in shiftlab("status", "s3://lab/sweep")
        shiftlab("eval", "s3://lab/sweep", "--domain", "look:9")
        files = {item.key: item.get()["Body"].read() for item in bucket.objects.all()}
    finally:
        server.stop()
    assert list(pd.read_csv(io.BytesIO(files["sweep/report/summary.csv"])).domain) == ["train", "target", "look:9"]
    assert not any(SECRET.encode() in content for content in files.values())
    assert [path.name for path in tmp_path.iterdir()] == ["spec.yaml"]
