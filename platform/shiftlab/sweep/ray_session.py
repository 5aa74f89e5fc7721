"""Starting a private Ray on this machine, or joining a cluster."""

import inspect
import logging
import os
import secrets
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import shiftlab
from shiftlab.errors import InputError
from shiftlab.plugins import load_plugin
from shiftlab.sweep import reaper
from shiftlab.sweep.signals import children_ignore_hangup, keeping_sigterm

# Where a bucket is. Keys are never passed on, since Ray shows and logs these: nodes need their own.
_BUCKET_VARIABLES = ("AWS_ENDPOINT_URL", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_EC2_METADATA_DISABLED")
_QUIET = {"log_to_driver": False, "logging_level": logging.ERROR}


@contextmanager
def local_ray(cpus: int | None = None, dashboard: bool = False) -> Iterator[str]:
    """A Ray that uses loopback only and leaves no files behind. Yields how to open its dashboard."""
    # Ray adds some 65 characters for its sockets, whose paths may have 103. macOS's and Slurm's TMPDIR leave too few.
    parent = None if len(tempfile.gettempdir()) <= 20 else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="shiftlab-", dir=parent, ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [sys.executable, "-P", reaper.__file__, folder], stdin=subprocess.PIPE, start_new_session=True
        ),
    ):
        # Without this file in its home, Ray asks cloud metadata addresses where it runs, even with statistics off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        token = Path(folder, "token")
        token.write_text(secrets.token_hex(32))
        private = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this binds to loopback
            "RAY_worker_niceness": "0",  # at Ray's 15, one busy program stalls a trial's threads almost wholly
            "RAY_prestart_worker_first_driver": "0",  # one idle process per core, which no trial would use
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN_PATH": str(token),
        }
        with mock.patch.dict(os.environ, private):
            import ray

            from shiftlab.rllib.ray_private import starting_on_loopback

            try:
                with starting_on_loopback(folder) as arguments, children_ignore_hangup(), keeping_sigterm():
                    context = ray.init(
                        "local",
                        num_cpus=cpus,
                        include_dashboard=dashboard,
                        object_store_memory=2 * 2**30,
                        **arguments,
                        **_QUIET,
                    )
                yield f"http://{context.dashboard_url} (its token is in {token})" if dashboard else "add --dashboard"
            finally:
                ray.shutdown()


@contextmanager
def cluster_ray(address: str, plugins: Iterable[str]) -> Iterator[str]:
    """Join a running cluster. This copy of Shiftlab and the user's plug-ins go to its workers."""
    if "://" in address:
        raise InputError(f"--address: {address!r} should be `auto` or the head's HOST:PORT, given on a cluster node.")
    import ray

    runtime_env: dict[str, Any] = {
        "py_modules": [str(Path(shiftlab.__file__).parent), *sorted(_plugin_sources(plugins))],
        "env_vars": {name: os.environ[name] for name in _BUCKET_VARIABLES if name in os.environ},
    }
    try:
        with keeping_sigterm():
            context = ray.init(address, runtime_env=runtime_env, **_QUIET)
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"--address: cannot join a Ray cluster at {address!r}. {error}") from None
    try:
        yield f"http://{context.dashboard_url}, on the head" if context.dashboard_url else "this cluster runs none"
    finally:
        ray.shutdown()


def _plugin_sources(plugins: Iterable[str]) -> set[str]:
    """The modules and packages beside each plug-in, which it may import. Installed ones are the cluster's to have."""
    sources = set()
    for name in plugins:
        load_plugin(name)
        file = Path(inspect.getfile(__import__(name.partition(":")[0]))).resolve()
        root = file.parents[1] if file.name == "__init__.py" else file.parent
        if not root.is_relative_to(Path(sysconfig.get_path("purelib")).resolve()):
            sources |= {*map(str, root.glob("*.py")), *(str(init.parent) for init in root.glob("*/__init__.py"))}
    return sources
