"""Runs a job of overhead_jobs.py as the bench at a socket directs, in lines of JSON.

`alone BENCH` does so itself. `serve SOCKET` does so in a fresh fork for each `relay SOCKET BENCH`,
which saves the imports and gives paired trials one memory layout."""

from __future__ import annotations

import contextlib
import gc
import json
import multiprocessing
import os
import signal
import socket
import sys
import time
import traceback
import warnings
from pathlib import Path
from typing import Any, TextIO

from overhead_alternation import alternate, time_windows
from overhead_jobs import JOBS, Step


def connect(path: str) -> TextIO:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        return connection.makefile("rw")


def pin_launching_threads(cores: list[int]) -> None:
    """Handing the step from core to core makes its time vary by a tenth, which would hide the
    tools' cost. Loader workers get a core each, and the tools' own threads stay free."""
    core = cores[len(cores) // 2]
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            if int(task.name) == os.getpid() or "autograd" in (task / "comm").read_text():
                os.sched_setaffinity(int(task.name), {core})
    others = sorted(set(cores) - {core})
    for worker, own in zip(multiprocessing.active_children(), others[::-2] + others[-2::-2]):
        os.sched_setaffinity(worker.pid or 0, {own})


def time_steps(step: Step, seconds: float) -> float:
    import torch

    torch.cuda.synchronize()
    began, steps = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        step()
        steps += 1
    torch.cuda.synchronize()
    return (time.perf_counter() - began) / steps


def measure(step: Step, order: dict[str, Any], profilers: list[object]) -> dict[str, Any]:
    import torch

    if order["profile"]:
        warnings.filterwarnings("ignore", ".*Profiler clears events")
        # Never stopped, since its export is no part of a step.
        profilers.append(torch.profiler.profile().__enter__())
    if order["cores"]:
        pin_launching_threads(order["cores"])
    step_s = time_steps(step, order["warm_up"])
    if order.get("run_pid"):
        count = order["cycle"] * max(1, round(order["turn_s"] / step_s / order["cycle"]))
        return {"pairs": alternate(step, count, order["seconds"], order["run_pid"], order["part"])}
    if order.get("windows"):
        return {"steps": time_windows(step, order["seconds"])}
    step_s = time_steps(step, order["seconds"])
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return {"step_s": step_s, "rss": pages * os.sysconf("SC_PAGESIZE")}


def work_for(bench: TextIO) -> None:
    import torch

    profilers: list[object] = []
    try:
        torch.backends.cuda.enable_cudnn_sdp(False)  # It would build a plan for every length.
        step = JOBS[json.loads(bench.readline())["job"]]()
        step()
        torch.cuda.synchronize()
        # A full collection of the imports' objects takes half a second, in one turn or another.
        gc.freeze()
        print("{}", file=bench, flush=True)
        for order in iter(bench.readline, ""):
            print(json.dumps(measure(step, json.loads(order), profilers)), file=bench, flush=True)
    except Exception:
        print(json.dumps({"error": traceback.format_exc()}), file=bench, flush=True)
    if profilers:
        os._exit(0)


def import_all() -> None:
    # Otherwise an import would start CUDA, which a fork cannot use.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    import torch._dynamo  # noqa: F401
    from transformers import LlamaForCausalLM  # noqa: F401


def serve(path: str) -> None:
    warnings.filterwarnings("ignore", ".*use of fork")  # The imports' threads are idle.
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        import_all()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print("ready", flush=True)
        while True:
            with server.accept()[0] as connection:
                if os.fork() == 0:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    # The relay waits for the descriptor to close, so it stays open to the very end.
                    with open(os.dup(connection.fileno()), closefd=False) as relay:
                        request = json.loads(relay.readline())
                    os.environ.update(request["environment"])
                    return work_for(connect(request["bench"]))


def relay(path: str, bench: str) -> None:
    """Hands on what a tool has put into the environment, and lasts as long as the fork."""
    with connect(path) as fork:
        print(json.dumps({"bench": bench, "environment": dict(os.environ)}), file=fork, flush=True)
        fork.read()


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(sys.argv[2])
    elif sys.argv[1] == "relay":
        relay(sys.argv[2], sys.argv[3])
    else:
        import_all()
        work_for(connect(sys.argv[2]))
