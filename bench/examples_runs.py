"""Runs the examples on the GPU, one at a time, and leaves logs and recordings in a folder."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

LAUNCHER = Path(__file__).resolve().with_name("examples_launcher.py")
PREPARE_LIMIT_S = 120
RUN_LIMIT_S = 40
UNTRACED_SECONDS = "1"


class Job:
    """A process group whose output goes to a log."""

    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        self.command, self.log = command, log
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        if self.process is None:
            with self.log.open("wb") as log:
                self.process = subprocess.Popen(
                    self.command,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        return self.process

    def is_importing(self) -> bool:
        return self.start().poll() is None and b"ready" not in self.log.read_bytes().splitlines()

    def finish(self, limit_s: float) -> None:
        began = time.monotonic()
        try:
            process = self.start()
            process.communicate(b"go\n", limit_s)
            outcome = f"exit {process.returncode}"
        except (OSError, subprocess.TimeoutExpired) as error:
            outcome = str(error)
            self.stop()
        print(f"{self.log.stem}: {outcome}, {time.monotonic() - began:.1f} s", flush=True)
        if outcome != "exit 0":
            print(self.log.read_text(errors="replace")[-600:], flush=True)

    def stop(self) -> None:
        if self.process is not None and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def run_in_turn(jobs: list[Job], builds: Sequence[Job] = ()) -> None:
    """No job runs before every import and build has ended, as those would disturb its timing."""
    began = time.monotonic()
    importing = [job for job in jobs if LAUNCHER in job.command]
    try:
        for job in (*builds, *importing):
            with contextlib.suppress(OSError):  # finish() reports it.
                job.start()
        for build in builds:
            build.finish(PREPARE_LIMIT_S)
        for job in importing:
            while job.process and job.is_importing():
                if time.monotonic() > began + PREPARE_LIMIT_S:
                    job.stop()
                time.sleep(0.05)
        if importing:
            print(f"{len(importing)} imports: {time.monotonic() - began:.1f} s", flush=True)
        for job in jobs:
            job.finish(RUN_LIMIT_S)
    finally:
        for job in (*builds, *jobs):
            job.stop()


def measure(examples: dict[Path, str | None], gpuwhy: Path, out: Path, together: int) -> None:
    """Writes NAME.faulty.log, NAME.fixed.log, NAME.traced.log and NAME.gpuwhy."""
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    with tempfile.TemporaryDirectory() as programs:
        builds, untraced = [], []
        traced_python: list[Job] = []
        traced_cuda: list[Job] = []
        for source, fault in examples.items():
            name = source.stem
            for stale in ("faulty.log", "fixed.log", "traced.log", "gpuwhy"):
                (out / f"{name}.{stale}").unlink(missing_ok=True)
            command: list[str | Path] = [sys.executable, LAUNCHER, source]
            if source.suffix == ".cu":
                command = [Path(programs, name)]
                build: list[str | Path] = [nvcc, "-O2", "-arch=native", source, "-o", *command]
                builds.append(Job(build, out / f"{name}.build.log"))
            if fault:
                brief = [*command, "--seconds", UNTRACED_SECONDS]
                untraced.append(Job(brief, out / f"{name}.faulty.log"))
                untraced.append(Job([*brief, "--fixed"], out / f"{name}.fixed.log"))
            command = [gpuwhy, "run", "-o", out / f"{name}.gpuwhy", "--", *command]
            traced = Job(command, out / f"{name}.traced.log")
            (traced_cuda if source.suffix == ".cu" else traced_python).append(traced)

        run_in_turn(untraced, builds)
        run_in_turn(traced_cuda)
        # Only a few wait together: gpuwhy sees the wait as start-up, and from 30 s as a fault.
        for first in range(0, len(traced_python), together):
            run_in_turn(traced_python[first : first + together])
