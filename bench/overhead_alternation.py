"""Times a job with and without gpuwhy by turns in one process, since processes differ by more than
the cost. Without, the driver has its own code back, and `gpuwhy run` is stopped."""

from __future__ import annotations

import ctypes
import mmap
import os
import signal
import time
from pathlib import Path

from overhead_jobs import Step

# The threads of `run` all wake as it goes on, which they never do in use.
SETTLING_S = 0.001


def driver_patches() -> list[tuple[int, int, int]]:
    """The address of each byte of the driver's code that differs from its file, and both values.
    That code is left writable."""
    import numpy as np

    patches = []
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, access, offset, *_, path = line.split()
        if access != "r-xp" or "/libcuda.so" not in path:
            continue
        start, end = (int(address, 16) for address in span.split("-"))
        own = np.fromfile(path, np.uint8, end - start, offset=int(offset, 16))
        now = np.frombuffer(ctypes.string_at(start, len(own)), np.uint8)
        patches += [(start + int(i), int(own[i]), int(now[i])) for i in np.flatnonzero(own != now)]
        access_bits = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
        ctypes.CDLL(None).mprotect(
            ctypes.c_void_p(start), ctypes.c_size_t(end - start), access_bits
        )
    if not patches:
        raise RuntimeError("gpuwhy has not hooked the driver")
    return patches


def time_each(step: Step, count: int) -> list[float]:
    times = []
    for _ in range(count):
        began = time.perf_counter()
        step()
        times.append(time.perf_counter() - began)
    return times


def time_windows(step: Step, seconds: float) -> list[tuple[float, bool]]:
    """The time of each step, and whether it touches a trace window. In one, PyTorch has gpuwhy's
    callbacks."""
    is_traced = ctypes.CDLL("libtorch_cpu.so")._ZN2at18hasGlobalCallbacksEv
    is_traced.restype = ctypes.c_bool
    steps = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        was_traced = is_traced()
        steps.append((time_each(step, 1)[0], was_traced or is_traced()))
    return steps


def alternate(
    step: Step, count: int, seconds: float, run_pid: int, part: str
) -> list[list[list[float]]]:
    """Pairs of turns, without gpuwhy and with. Each turn has the times of `count` steps.
    With a `part` of "hooks" or "run", the other stays off throughout."""
    patches = driver_patches()

    def switch(has_hooks: bool, has_run: bool) -> None:
        for address, own, patched in patches:
            ctypes.c_uint8.from_address(address).value = patched if has_hooks else own
        os.kill(run_pid, signal.SIGCONT if has_run else signal.SIGSTOP)

    def turn(is_watched: bool) -> list[float]:
        switch(is_watched and part != "run", is_watched and part != "hooks")
        settled = time.monotonic() + SETTLING_S
        while time.monotonic() < settled:
            pass
        return time_each(step, count)

    pairs: list[list[list[float]]] = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        order = -1 if len(pairs) % 2 else 1
        pairs.append([turn(is_watched) for is_watched in (False, True)[::order]][::order])
    switch(True, True)
    return pairs
