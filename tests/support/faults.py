"""Running a sweep to its end while real signals hit it at seeded random moments."""

import os
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress

import psutil

from shiftlab.store.location import Location
from shiftlab.store.records import Sweep
from support.command import SHIFTLAB, Mark

FAULTS = ("kill a trial", "kill everything", "Ctrl-C", "SIGTERM", "SIGHUP", "kill the driver")


def records(out):
    return {trial.label: trial.all_scores() for trial in Sweep.read(Location.of(out)).trials()}


def wait_for_checkpoints(out, driver):
    """Until each unfinished trial has a new one, so that faults hit a run that moves on. False if it ends first."""
    time.sleep(0.2)  # for what was being written when the last fault hit
    before = set(out.glob("trials/*/checkpoint/state-*"))

    def moved(trial):
        return set(trial.glob("checkpoint/state-*")) - before or any(trial.glob("policy-*"))

    while driver.poll() is None and not ((trials := list(out.glob("trials/*"))) and all(map(moved, trials))):
        time.sleep(0.1)
    return driver.poll() is None


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def still_running(processes):
    """Ray's agents rename themselves, which can hide the mark in their environment."""
    found = []
    for process in psutil.wait_procs(processes, 30)[1]:
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
    return found


def run_with_faults(spec, out, faults, rng, latest=1.0):
    """Each fault comes up to `latest` seconds after a checkpoint. Returns how many of each hit a running sweep.

    If the last fault ends the command, the sweep is left unfinished.
    """
    hit, driver, mark = Counter(), None, Mark()

    def start():
        command = [SHIFTLAB, "run", str(spec), "--out", str(out)]
        return subprocess.Popen(command, env=os.environ | mark.env, start_new_session=True, stdout=subprocess.DEVNULL)

    for fault in faults:
        driver = driver or start()
        if not wait_for_checkpoints(out, driver):
            break
        time.sleep(rng.uniform(0, latest))
        everything = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
        trials = []
        for process in everything:
            with suppress(psutil.Error):
                trials += [process] * ("ray::SweepTrial" in " ".join(process.cmdline()))
        if not trials:
            continue
        if fault == "kill a trial":
            for index in rng.permutation(len(trials)):
                send([trials[index]], signal.SIGKILL)
                hit[fault] += 1
                time.sleep(rng.uniform(0, latest))
            continue
        hit[fault] += 1
        if fault in ("Ctrl-C", "SIGHUP"):  # a terminal signals the whole process group
            os.killpg(driver.pid, signal.SIGINT if fault == "Ctrl-C" else signal.SIGHUP)
        else:
            victims = everything if fault == "kill everything" else everything[:1]
            send(victims, signal.SIGTERM if fault == "SIGTERM" else signal.SIGKILL)
        assert driver.wait(120) in (0, -signal.SIGKILL if fault.startswith("kill") else 130), fault
        assert not still_running(everything) and not mark.survivors(), f"{fault} left processes behind"
        driver = None
    assert driver is None or driver.wait() == 0
    assert not mark.survivors()
    return hit
