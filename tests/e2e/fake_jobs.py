"""Runs scripts of tests/fakes/cuda/job.cpp under `gpuwhy run`, and reads what was recorded."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from collections import Counter

from product import BUILD, GPUWHY, environment, gpuwhy

FAKES = BUILD / "tests" / "fakes" / "cuda"
TRACER = BUILD / "lib" / "gpuwhy" / "libgpuwhy_tracer.so"
MS = 1_000_000


def job(script):
    return [str(FAKES / "fake_job"), *script.split()]


def fake_machine(**variables):
    return environment(["cuda", "nvml"], **variables)


def rows_of(recording):
    dump = BUILD / "tests" / "tracer" / "dump_recording"
    return json.loads(subprocess.check_output([dump, recording]))


def record(folder, command, *flags, status=0, preexec_fn=None, timeout=60, **variables):
    """The recording's rows, with the job's output as "stdout" and gpuwhy's as "stderr"."""
    command = job(command) if isinstance(command, str) else command
    path = folder / "job.gpuwhy"
    options = {"cwd": folder, "env": fake_machine(**variables), "preexec_fn": preexec_fn}
    result = gpuwhy("run", "-o", path, *flags, *command, timeout=timeout, **options)
    assert result.returncode == status, result.stderr
    return {**rows_of(path), "stdout": result.stdout, "stderr": result.stderr}


def record_restlessly(folder, script, *flags):
    """Like `record`, with a tracer that switches every few launches."""
    (folder / "bin").mkdir()
    (folder / "lib" / "gpuwhy").mkdir(parents=True)
    shutil.copy(GPUWHY, folder / "bin")
    restless = BUILD / "tests" / "tracer" / "librestless_tracer.so"
    shutil.copy(restless, folder / "lib" / "gpuwhy" / TRACER.name)
    command = [folder / "bin" / "gpuwhy", "run", "-o", "job.gpuwhy", *flags, *job(script)]
    result = subprocess.run(command, cwd=folder, env=fake_machine(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return {**rows_of(folder / "job.gpuwhy"), "stdout": result.stdout, "stderr": result.stderr}


def untraced_launches(run):
    return sum(hole["launches"] for hole in run["holes"])


@contextlib.contextmanager
def running(folder, command, *flags, output="job.gpuwhy"):
    """`gpuwhy run` in a process group of its own, once the job has printed "ready"."""
    command = job(command) if isinstance(command, str) else command
    with subprocess.Popen(
        [GPUWHY, "run", "-o", output, *flags, *command],
        cwd=folder,
        env=fake_machine(),
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A shell starts background commands, such as this suite in CI, with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            assert run.stdout.readline() == "ready\n"
            yield run
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_kernels(recording, count):
    wait_until(lambda: recording.stat().st_size > 0 and len(rows_of(recording)["ops"]) >= count)


def names(rows):
    return Counter(row["name"] for row in rows)
