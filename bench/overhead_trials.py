"""Runs the jobs of overhead_jobs.py under the tools."""

from __future__ import annotations

import contextlib
import itertools
import json
import math
import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

from overhead_jobs import JOBS, SERVER, STEPS_A_CYCLE

WORKER = [sys.executable, str(Path(__file__).resolve().with_name("overhead_worker.py"))]
TOOLS = ["none", "auto", "no-detach", "full", "nsys", "torch.profiler"]
# Their periods are powers of two, so this many times the budget gives as many times the windows.
WINDOW_SCALE = 4
OUR_FLAGS = {
    "auto": [],
    "no-detach": ["--no-detach"],
    "full": ["--trace", "full"],
    "first-window": ["--overhead", "0.01"],
    "many-windows": ["--overhead", str(WINDOW_SCALE)],
}
# A host's speed drifts, so short turns are less noisy. But `run` makes up for its time off at the
# start of a turn, which would crowd short ones with slow requests. And a loader's queue would pass
# one short turn's delay on to the next.
TURN_S = {**dict.fromkeys(JOBS, 0.01), SERVER: 0.25, "loader-bound": 0.25}
TIMEOUT_S = 120
SIZE_STRETCH_S = 10
# The schedule has 8 periods in the time so far, and a slowdown may add a window in every other.
MOST_WINDOWS_AN_E_FOLD = 12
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
def process_group(command: list[str], stdout: int | None = None) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=stdout, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


@dataclass
class Worker:
    """One job under one tool."""

    job: str
    listener: socket.socket
    process: subprocess.Popen[str]
    started: float = field(default_factory=time.monotonic)

    @cached_property
    def lines(self) -> TextIO:
        with self.listener.accept()[0] as connection:
            connection.settimeout(TIMEOUT_S)
            return connection.makefile("rw")

    def order(self, **fields: object) -> None:
        print(json.dumps(fields), file=self.lines, flush=True)

    def answer(self) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(self.lines.readline() or '{"error": "it ended early"}')
        if "error" in fields:
            raise RuntimeError(f"{self.job} under {self.process.args!r}: {fields['error']}")
        return fields


def set_up(workers: list[Worker]) -> None:
    for worker in workers:
        worker.order(job=worker.job)
    for worker in workers:
        worker.answer()


def end(workers: list[Worker]) -> None:
    for worker in workers:
        worker.lines.close()
    for worker in workers:
        worker.process.wait(TIMEOUT_S)


@dataclass
class Bench:
    gpuwhy: str
    nsys: str
    folder: Path
    scratch: Path
    cleanup: contextlib.ExitStack
    under_nsys: dict[str, Worker] = field(default_factory=dict)

    def prepare(self, jobs_under_nsys: list[str]) -> None:
        """Does all imports at once. Nsight Systems cannot follow a relay, so each of its jobs is
        one process for all rounds."""
        self.under_nsys = {job: self.start(job, "nsys", "all") for job in jobs_under_nsys}
        serve = [*WORKER, "serve", str(self.scratch / "forks")]
        server = self.cleanup.enter_context(process_group(serve, subprocess.PIPE))
        if "ready\n" not in iter(server.stdout or []):
            raise RuntimeError("the jobs need PyTorch and transformers in this Python")
        set_up(list(self.under_nsys.values()))

    def start(self, job: str, tool: str, label: str) -> Worker:
        name = f"{job}.{tool}.{label}"
        address = str(self.scratch / f"{name}.socket")
        listener = self.cleanup.enter_context(socket.socket(socket.AF_UNIX))
        listener.settimeout(TIMEOUT_S)
        listener.bind(address)
        listener.listen()
        command = [*WORKER, "relay", str(self.scratch / "forks"), address]
        if tool == "nsys":
            flags = ["-t", "cuda,nvtx", "-o", str(self.scratch / name)]
            command = [self.nsys, "profile", *flags, *WORKER, "alone", address]
        elif tool in OUR_FLAGS:
            flags = [*OUR_FLAGS[tool], "-o", f"{self.folder / name}.gpuwhy"]
            quietly = ["sh", "-c", 'exec "$@" 2>"$0"', f"{self.folder / name}.txt"]
            command = [*quietly, self.gpuwhy, "run", *flags, "--", *command]
        process = self.cleanup.enter_context(process_group(command, subprocess.DEVNULL))
        return Worker(job, listener, process)

    def report(self, recording: Path, *flags: str) -> Any:
        command = [self.gpuwhy, "report", str(recording), "--format", "json", *flags]
        return json.loads(subprocess.check_output(command))

    def round(
        self, job: str, times: dict[str, tuple[float, float]], label: str
    ) -> dict[str, Trial]:
        """Sets the job up under each tool, then times each for its seconds of warm-up and steps."""
        forks = {tool: self.start(job, tool, label) for tool in times if tool != "nsys"}
        set_up(list(forks.values()))

        def wake_only(*tools: str) -> None:
            """A waiting gpuwhy would go on sampling the GPU during the other trials."""
            for tool, fork in forks.items():
                os.killpg(fork.process.pid, signal.SIGCONT if tool in tools else signal.SIGSTOP)

        cores, trials, spans = sorted(os.sched_getaffinity(0)), {}, {}
        for tool in random.sample(list(times), len(times)):
            wake_only(tool)
            worker = forks.get(tool) or self.under_nsys[job]
            warm_up, seconds = times[tool]
            profile = tool == "torch.profiler"
            began = time.monotonic() - worker.started
            worker.order(warm_up=warm_up, seconds=seconds, cores=cores, profile=profile)
            trials[tool] = Trial(**worker.answer())
            spans[tool] = ["--from", f"{began:.3f}", "--to", f"{began + warm_up + seconds:.3f}"]
        wake_only(*forks)
        end(list(forks.values()))
        for tool in OUR_FLAGS.keys() & trials.keys():
            recording = self.folder / f"{job}.{tool}.{label}.gpuwhy"
            # The wait for its turn is no part of the job.
            trials[tool].report = self.report(recording, *spans[tool])
            trials[tool].recording_bytes = recording.stat().st_size
            if not trials[tool].report["kernels"]:
                raise RuntimeError(f"{job} was not traced: {trials[tool].report['notes']}")
        return trials

    def side_by_side(self, workers: list[Worker], orders: list[dict[str, Any]]) -> list[Any]:
        """Their answers, with each on cores of its own."""
        set_up(workers)
        cores = sorted(os.sched_getaffinity(0))
        share = max(1, len(cores) // len(workers))
        for number, (worker, order) in enumerate(zip(workers, orders)):
            worker.order(cores=cores[number * share :][:share], profile=False, **order)
        answers = [worker.answer() for worker in workers]
        end(workers)
        return answers

    def turns(
        self, job: str, warm_up: float, seconds: float, copies: int, part: str, number: int
    ) -> list[Any]:
        """Pairs of turns between windows."""
        workers = [self.start(job, "first-window", f"{number}.{copy}") for copy in range(copies)]
        order = {
            "warm_up": warm_up,
            "seconds": seconds,
            "turn_s": TURN_S[job],
            "part": part,
            "cycle": STEPS_A_CYCLE.get(job, 1),
        }
        orders = [{**order, "run_pid": worker.process.pid} for worker in workers]
        return [pair for answer in self.side_by_side(workers, orders) for pair in answer["pairs"]]

    def steps_among_windows(
        self, jobs: list[str], warm_up: float, seconds: float
    ) -> dict[str, Any]:
        """Each step's time, and whether it touches a window."""
        workers = [self.start(job, "many-windows", "own") for job in jobs]
        order = {"warm_up": warm_up, "seconds": seconds, "windows": True}
        answers = self.side_by_side(workers, [order] * len(jobs))
        steps = {job: answer["steps"] for job, answer in zip(jobs, answers)}
        for job in jobs:
            (self.folder / f"{job}.windows.json").write_text(json.dumps(steps[job]))
        return steps

    def throughput_among_windows(self, job: str) -> float:
        """What gpuwhy reports of the steps that `steps_among_windows` timed."""
        report = self.report(self.folder / f"{job}.many-windows.own.gpuwhy")
        return float(report["stats"]["throughput"])

    def end_nsys(self) -> None:
        """Writing its files would take minutes, and they are not needed."""
        for worker in self.under_nsys.values():
            worker.lines.close()
            os.killpg(worker.process.pid, signal.SIGKILL)

    def bytes_in_first_hour(self, jobs: list[str], seconds: float) -> dict[str, float]:
        """Of default recordings, made side by side. The rest of the hour gets the usual growth of
        the last half of `seconds`, and as many windows as can come, each like the largest."""
        workers = [self.start(job, "auto", "long") for job in jobs]
        set_up(workers)
        began, sizes = time.monotonic(), []
        for _ in range(max(4, math.ceil(seconds / SIZE_STRETCH_S))):
            for worker in workers:
                worker.order(warm_up=0.01, seconds=SIZE_STRETCH_S, cores=[], profile=False)
            for worker in workers:
                worker.answer()
            sizes.append([(self.folder / f"{j}.auto.long.gpuwhy").stat().st_size for j in jobs])
        seconds = min(3600, time.monotonic() - began)
        end(workers)
        (self.folder / "sizes.json").write_text(json.dumps(dict(zip(jobs, zip(*sizes)))))
        stretches_left = (3600 - seconds) / SIZE_STRETCH_S
        windows_left = MOST_WINDOWS_AN_E_FOLD * math.log(3600 / seconds)
        totals = {}
        for job, late in zip(jobs, zip(*sizes[len(sizes) // 2 :])):
            growths = [after - before for before, after in itertools.pairwise(late)]
            usual = sorted(growths)[len(growths) // 4]  # Half of them may hold a window.
            totals[job] = late[-1] + usual * stretches_left + (max(growths) - usual) * windows_left
        return totals

    def added_to_smallest_job(self, ours_first: bool) -> float:
        job = [sys.executable, "-c", SMALLEST_JOB]
        ours = [self.gpuwhy, "run", "-o", str(self.folder / "smallest.gpuwhy"), "--", *job]
        added = 0.0
        for command in (ours, job) if ours_first else (job, ours):
            began = time.perf_counter()
            subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT_S)
            added += (time.perf_counter() - began) * (1 if command is ours else -1)
        return added
