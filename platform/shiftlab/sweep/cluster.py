"""Refusing what would wait for ever on a cluster, or write results where the driver cannot see them."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import ray
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from shiftlab.errors import InputError
from shiftlab.rllib.ray_private import autoscaler_report
from shiftlab.settings.schema import Settings
from shiftlab.store.location import Location
from shiftlab.store.lock import is_lock_file
from shiftlab.sweep.capacity import bundles, refuse_unfit

IDLE_SECONDS = 30  # an autoscaler looks at the demand every five
GROWTH_SECONDS = 1800  # it tries for ever to reach a machine that is down


def live_resources() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


@dataclass(frozen=True)
class _Growth:
    launching: bool  # machines have been asked for
    booting: bool  # machines exist, but have not joined yet
    failures: dict[float, str]  # why launches failed, by their time


def _growth() -> _Growth:
    if is_autoscaler_v2():
        status = get_cluster_status(ray.get_runtime_context().gcs_address)
        failures = {launch.failed_ts_s: launch.details for launch in status.failed_launches}
        return _Growth(bool(status.pending_launches), bool(status.pending_nodes), failures)
    report = autoscaler_report()
    node_types = report.get("node_availability_summary", {}).get("node_availabilities", {})
    failures = {
        record["last_checked_timestamp"]: record["unavailable_node_information"]["description"]
        for record in node_types.values()
        if not record["is_available"]
    }
    return _Growth(bool(report.get("pending_launches")), bool(report.get("pending_nodes")), failures)


def wait_for_room(settings: Settings, say: Callable[[str], None]) -> None:
    """Ray does not tell which nodes it could start. So ask for the room, and see whether it starts any."""
    request, started = None, time.monotonic()
    busy_at, failure = started, ""
    try:
        while True:
            try:
                return refuse_unfit(settings, live_resources(), "the cluster")
            except InputError as unfit:
                growth = _growth()
                if request is None:
                    say("No node fits a trial yet. Waiting to see whether the cluster starts one.")
                    earlier_failures = growth.failures
                    request = ray.util.placement_group(bundles(settings, with_memory=True))
                if new_failures := growth.failures.keys() - earlier_failures.keys():
                    failure = growth.failures[max(new_failures)]
                # Ray repeats a failed launch for ever, so after one, only a machine that exists is growth.
                is_growing = growth.booting or (growth.launching and not failure)
                if is_growing and time.monotonic() - started < GROWTH_SECONDS:
                    busy_at = time.monotonic()
                if time.monotonic() - busy_at > IDLE_SECONDS:
                    if not failure:
                        raise
                    raise InputError(
                        f"No node fits a trial, and the cluster could not start one ({failure.rstrip(': ')}). The "
                        "cloud's reason, such as a missing permission, quota or spot capacity, is in "
                        "/tmp/ray/session_latest/logs/monitor.log on the head."
                    ) from unfit
            time.sleep(1)
    finally:
        if request is not None:
            ray.util.remove_placement_group(request)


def refuse_unshared(place: Location) -> None:
    """Call it as the folder's driver, whose lease then lies there and nowhere else."""
    ours = set(filter(is_lock_file, place.names()))
    sees = ray.remote(num_cpus=0)(lambda: bool(ours) and ours <= set(place.names()))
    for node in ray.nodes():
        there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
        if node["Alive"] and not ray.get(sees.options(scheduling_strategy=there).remote()):
            raise InputError(
                f"The node {node['NodeManagerAddress']} cannot see {place}. Use a folder that all nodes mount, or "
                "--out s3://BUCKET/PREFIX."
            )
