"""Runs one job of overhead_jobs.py under one tool."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

JOBS_PROGRAM = [sys.executable, str(Path(__file__).resolve().with_name("overhead_jobs.py"))]
TOOLS = ["none", "auto", "full", "nsys", "torch.profiler"]
TRIAL_LIMIT_S = 120
SMALLEST_JOB = """
import ctypes as c
cuda, context, memory = c.CDLL("libcuda.so.1"), c.c_void_p(), c.c_uint64()
assert not (cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0)
    or cuda.cuCtxSetCurrent(context) or cuda.cuMemAlloc_v2(c.byref(memory), 4096)
    or cuda.cuMemsetD8_v2(memory, 0, 4096) or cuda.cuCtxSynchronize())
"""


@dataclass
class Trial:
    step_s: float
    rss: int
    report: dict[str, Any] = field(default_factory=dict)
    recording_bytes: int = 0


@contextlib.contextmanager
def waiting(command: list[str]) -> Iterator[subprocess.Popen[str]]:
    """A process group that has done its imports."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, text=True, start_new_session=True
    ) as process:
        try:
            if "ready\n" not in iter(process.stdout or []):
                raise RuntimeError(f"{command[0]} ended before it was ready")
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def trial_from(output: str) -> Trial:
    answers = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    if not answers or "error" in answers[0]:
        raise RuntimeError(answers[0]["error"] if answers else "the job ended without a result")
    return Trial(**answers[0])


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=TRIAL_LIMIT_S)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}: {done.stderr[-2000:]}")
    return done.stdout


@dataclass
class Bench:
    gpuwhy: str
    nsys: str
    folder: Path
    socket: str
    warm_up_s: float

    def run(self, job: str, tool: str, seconds: float, number: int) -> Trial:
        times = {"seconds": seconds, "warm_up": self.warm_up_s}
        trial = json.dumps({"job": job, "profile": tool == "torch.profiler", **times})
        name = self.folder / f"{job}.{tool}.{number}"
        if tool == "nsys":
            nsys = [self.nsys, "profile", "-t", "cuda,nvtx", "-o", f"{self.socket}.{job}.{number}"]
            with waiting([*nsys, *JOBS_PROGRAM, "alone"]) as process:
                return trial_from(process.communicate(trial + "\n", TRIAL_LIMIT_S)[0])
        relay = [*JOBS_PROGRAM, "relay", self.socket, trial]
        if tool not in ("auto", "full"):
            return trial_from(output_of(relay))
        recording, report = Path(f"{name}.gpuwhy"), Path(f"{name}.json")
        flags = ["--trace", tool, "-o", str(recording), "--report", str(report)]
        result = trial_from(output_of([self.gpuwhy, "run", *flags, "--", *relay]))
        result.report = json.loads(report.read_text())
        result.recording_bytes = recording.stat().st_size
        if not result.report["kernels"]:
            raise RuntimeError(f"{job} was not traced: {result.report['notes']}")
        return result

    def added_to_smallest_job(self, ours_first: bool) -> float:
        job = [sys.executable, "-c", SMALLEST_JOB]
        ours = [self.gpuwhy, "run", "-o", str(self.folder / "smallest.gpuwhy"), "--", *job]
        added = 0.0
        for command in (ours, job) if ours_first else (job, ours):
            began = time.perf_counter()
            output_of(command)
            added += (time.perf_counter() - began) * (1 if command is ours else -1)
        return added
