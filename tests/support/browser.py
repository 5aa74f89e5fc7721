import os
import shutil
import subprocess
import tempfile

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
FLAGS += "--disable-component-update --disable-sync"


def chromium(url, *options):
    """Returns what it printed. No name resolves, so it reaches nothing but files and 127.0.0.1."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [shutil.which("chromium") or "chromium-browser", *FLAGS.split(), f"--user-data-dir={profile}"]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", *["--no-sandbox"] * (os.geteuid() == 0)]
        return subprocess.run([*command, *options, url], capture_output=True, text=True, check=True, timeout=120).stdout
