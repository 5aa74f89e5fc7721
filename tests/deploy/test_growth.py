"""Waiting for an autoscaler, on a made-up clock and with reports in Ray's own classes."""

import json
from dataclasses import asdict
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from ray.autoscaler._private.autoscaler import AutoscalerSummary
from ray.autoscaler._private.node_provider_availability_tracker import NodeProviderAvailabilityTracker
from ray.autoscaler.node_launch_exception import NodeLaunchException
from ray.autoscaler.v2.schema import ClusterStatus, LaunchRequest

from shiftlab.errors import InputError
from shiftlab.sweep import cluster
from support.training import settings_of


class Cloud:
    """Its autoscaler is always launching. A node boots, and then joins, at the given seconds."""

    def __init__(self, monkeypatch, version, fails_at, boots_at=9999, joins_at=9999):
        self.now, self.fails_at, self.boots_at = 0, fails_at, boots_at
        monkeypatch.setattr(cluster, "ray", Mock())
        monkeypatch.setattr(cluster, "time", SimpleNamespace(monotonic=lambda: self.now, sleep=self.sleep))
        monkeypatch.setattr(cluster, "live_resources", lambda: [{"CPU": 8 * (self.now >= joins_at)}])
        monkeypatch.setattr(cluster, "is_autoscaler_v2", lambda: version == 2)
        monkeypatch.setattr(cluster, "get_cluster_status", self.second_version)
        monkeypatch.setattr("ray.experimental.internal_kv._internal_kv_get", self.first_version)

    def sleep(self, seconds):
        self.now += seconds

    def booting(self):
        return ["node"] if self.now >= self.boots_at else []

    def second_version(self, address):
        pending = LaunchRequest("g6", "gpu", 1, LaunchRequest.Status.PENDING, 0)
        times = [at for at in self.fails_at if at <= self.now]
        failed = [LaunchRequest("g6", "gpu", 1, LaunchRequest.Status.FAILED, at, at, "not allowed") for at in times]
        return ClusterStatus(pending_launches=[pending], failed_launches=failed, pending_nodes=self.booting())

    def first_version(self, key):
        tracker = NodeProviderAvailabilityTracker(timer=lambda: self.now)
        for at in (at for at in self.fails_at if at <= self.now):
            tracker.update_node_availability("gpu", at, NodeLaunchException("Unauthorized", "not allowed", None))
        summary = AutoscalerSummary({}, {}, self.booting(), {"gpu": 1}, [], tracker.summary())
        return json.dumps({"autoscaler_report": asdict(summary)})


@pytest.mark.parametrize("version", [1, 2])
def test_failed_launches_are_no_growth(monkeypatch, version):
    cloud = Cloud(monkeypatch, version, fails_at=range(10, 2000, 10))
    with pytest.raises(InputError, match=r"could not start one \(not allowed\)"):
        cluster.wait_for_room(settings_of(), print)
    assert cloud.now == 10 + cluster.IDLE_SECONDS


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("fails_at, boots_at", [([-60], 200), ([10], 20)], ids=["before the run", "once"])
def test_a_node_that_starts_after_a_failure_is_waited_for(monkeypatch, version, fails_at, boots_at):
    cloud = Cloud(monkeypatch, version, fails_at, boots_at, joins_at=600)
    cluster.wait_for_room(settings_of(), print)
    assert cloud.now == 600
