"""Runs the examples on the GPU, one at a time, and leaves logs and recordings in a folder."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

LAUNCHER = Path(__file__).resolve().with_name("examples_launcher.py")
PREPARE_LIMIT_S = 120
RUN_LIMIT_S = 120
UNTRACED_SECONDS = "1"
MOST_WAITING = 32  # Each process that has imported its framework holds up to 1 GB.


class Job:
    """A process group whose output goes to a log."""

    def __init__(self, command: Sequence[str | Path], log: Path, scratch: str) -> None:
        self.command, self.log = command, log
        self.scratch = scratch  # Its TMPDIR, since a job that exits at once leaves its files.
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        if self.process is None:
            with self.log.open("wb") as log:
                self.process = subprocess.Popen(
                    self.command,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    env={**os.environ, "TMPDIR": self.scratch},
                    start_new_session=True,
                )
        return self.process

    def wait_for(self, word: bytes, deadline: float) -> None:
        while self.process and self.process.poll() is None:
            if word in self.log.read_bytes().splitlines():
                return
            if time.monotonic() > deadline:
                self.stop()
            time.sleep(0.05)

    def go_on(self) -> None:
        self.send(signal.SIGCONT)
        if self.process and self.process.stdin:
            with contextlib.suppress(BrokenPipeError):  # finish() reports it.
                os.write(self.process.stdin.fileno(), b"go\n")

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

    def send(self, number: int) -> None:
        if self.process is not None and self.process.poll() is None:
            os.killpg(self.process.pid, number)

    def stop(self) -> None:
        self.send(signal.SIGKILL)
        if self.process is not None:
            self.process.wait()


def warm_up(jobs: list[Job]) -> None:
    held = [job for job in jobs if "--hold" in job.command]
    deadline = time.monotonic() + PREPARE_LIMIT_S
    for job in held:
        job.go_on()
    for job in held:
        job.wait_for(b"warm", deadline)
    for job in held:
        job.send(signal.SIGSTOP)


def run_in_turn(jobs: list[Job], builds: Sequence[Job] = (), warm_together: int = 1) -> None:
    """No job is timed during another's import, build or warm-up, as those would disturb it."""
    began = time.monotonic()
    importing = [job for job in jobs if LAUNCHER in job.command]
    try:
        for job in (*builds, *importing):
            with contextlib.suppress(OSError):  # finish() reports it.
                job.start()
        for build in builds:
            build.finish(PREPARE_LIMIT_S)
        for job in importing:
            job.wait_for(b"ready", began + PREPARE_LIMIT_S)
        if importing:
            print(f"{len(importing)} imports: {time.monotonic() - began:.1f} s", flush=True)
        # A gpuwhy that waits would go on reading the GPU's counters while another job is timed.
        for job in importing:
            job.send(signal.SIGSTOP)
        for number, job in enumerate(jobs):
            if number % warm_together == 0:
                warm_up(jobs[number : number + warm_together])
            job.send(signal.SIGCONT)
            job.finish(RUN_LIMIT_S)
    finally:
        for job in (*builds, *jobs):
            job.stop()


@dataclass
class Schedule:
    repeats: int  # Of each pair of a job with and without its fault.
    together: int  # Recorded jobs that import at once.
    warm_together: int  # Timed jobs that build their models at once.
    records_fixed: bool


def command_of(source: Path, scratch: str, *launcher_flags: str) -> list[str | Path]:
    if source.suffix == ".cu":
        return [Path(scratch, source.stem)]
    return [sys.executable, LAUNCHER, *launcher_flags, source]


def run_in_groups(jobs: list[Job], size: int, warm_together: int = 1) -> None:
    for first in range(0, len(jobs), size):
        run_in_turn(jobs[first : first + size], warm_together=warm_together)


def timed_pairs(sources: list[Path], repeats: int, out: Path, scratch: str) -> list[Job]:
    """The two of a pair run back to back, and go first by turns, so that a drift hits both."""
    jobs = []
    for repeat in range(repeats):
        for source in sources:
            brief = [*command_of(source, scratch, "--hold"), "--seconds", UNTRACED_SECONDS]
            pair = [
                Job(brief, out / f"{source.stem}.faulty.{repeat}.log", scratch),
                Job([*brief, "--fixed"], out / f"{source.stem}.fixed.{repeat}.log", scratch),
            ]
            jobs += pair[::-1] if repeat % 2 else pair
    return jobs


def recorded(source: Path, is_fixed: bool, gpuwhy: Path, out: Path, scratch: str) -> Job:
    name = source.stem + ("-fixed" if is_fixed else "")
    command = command_of(source, scratch)
    if is_fixed:
        command.append("--fixed")
    traced: list[str | Path] = [gpuwhy, "run", "-o", out / f"{name}.gpuwhy", "--", *command]
    return Job(traced, out / f"{name}.traced.log", scratch)


def measure(examples: dict[Path, list[str]], gpuwhy: Path, out: Path, schedule: Schedule) -> None:
    """Writes NAME.faulty.N.log, NAME.fixed.N.log, NAME.traced.log and NAME.gpuwhy."""
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    for source in examples:
        for stale in (".*.log", ".gpuwhy", "-fixed.traced.log", "-fixed.gpuwhy"):
            for file in out.glob(glob.escape(source.stem) + stale):
                file.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        builds = [
            Job(
                [nvcc, "-O2", "-arch=native", source, "-o", *command_of(source, scratch)],
                out / f"{source.stem}.build.log",
                scratch,
            )
            for source in examples
            if source.suffix == ".cu"
        ]
        run_in_turn([], builds)
        faulty = [source for source, faults in examples.items() if faults]
        traced = [recorded(source, False, gpuwhy, out, scratch) for source in examples]
        if schedule.records_fixed:
            traced += [recorded(source, True, gpuwhy, out, scratch) for source in faulty]
        run_in_groups(traced, schedule.together)
        timed = timed_pairs(faulty, schedule.repeats, out, scratch)
        run_in_groups(timed, MOST_WAITING, schedule.warm_together)
