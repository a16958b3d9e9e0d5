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


def run_in_turn(turns: list[list[Job]], builds: Sequence[Job] = ()) -> None:
    """No job is timed during another's import, build or warm-up, as those would disturb it.
    The jobs of one turn warm up together."""
    began = time.monotonic()
    jobs = [job for turn in turns for job in turn]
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
        for turn in turns:
            warm_up(turn)
            for job in turn:
                job.send(signal.SIGCONT)
                job.finish(RUN_LIMIT_S)
    finally:
        for job in (*builds, *jobs):
            job.stop()


@dataclass
class Schedule:
    repeats: int  # Of each pair of a job with and without its fault.
    together: int  # Examples whose runs import at once.
    warm_together: int  # Timed jobs that build their models at once.
    records_fixed: bool


def command_of(source: Path, scratch: str, *launcher_flags: str) -> list[str | Path]:
    if source.suffix == ".cu":
        return [Path(scratch, source.stem)]
    return [sys.executable, LAUNCHER, *launcher_flags, source]


def timed_pairs(source: Path, repeats: int, out: Path, scratch: str) -> list[Job]:
    """The two of a pair run back to back, and go first by turns, so that a drift hits both."""
    brief = [*command_of(source, scratch, "--hold"), "--seconds", UNTRACED_SECONDS]
    jobs = []
    for repeat in range(repeats):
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


def run_in_groups(examples: list[list[list[Job]]], together: int) -> None:
    """Each example is a list of turns."""
    group: list[list[Job]] = []
    for number, turns in enumerate(examples, 1):
        for turn in turns:
            if sum(map(len, [*group, turn])) > MOST_WAITING:
                run_in_turn(group)
                group = []
            group.append(turn)
        if number % together == 0 or number == len(examples):
            run_in_turn(group)
            group = []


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
        # A host's speed drifts within minutes, and a stall's gain with it. So each example is timed
        # right after it is recorded.
        all_turns = []
        for source, faults in examples.items():
            turns = [[recorded(source, False, gpuwhy, out, scratch)]]
            if faults and schedule.records_fixed:
                turns.append([recorded(source, True, gpuwhy, out, scratch)])
            timed = timed_pairs(source, schedule.repeats, out, scratch) if faults else []
            size = schedule.warm_together
            all_turns.append(turns + [timed[at : at + size] for at in range(0, len(timed), size)])
        run_in_groups(all_turns, schedule.together)
