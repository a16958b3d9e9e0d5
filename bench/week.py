#!/usr/bin/env python3
"""A simulated week under `gpuwhy run`: the time of `status` and of the exit, memory, and size.

Exits 1 if a target is missed.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from report_runs import run

SOURCE = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("GPUWHY_BUILD_DIR", SOURCE / "build"))
MIB = 1 << 20
MOST_SECONDS = 2
MOST_GROWTH = 1.25  # Of the peak of memory, from the second day to the last.


def peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def simulate(job: str, seconds: int, max_bytes: int | None, folder: Path) -> list[str]:
    """Prints the figures, and returns the targets that were missed."""
    source = SOURCE / f"tests/e2e/recordings/{job}.gpuwhy"
    command = [BUILD / "bench/long_run", source, seconds, folder / "week.gpuwhy", max_bytes]
    words = [str(word) for word in command if word]
    statuses, peaks, largest = [], [], 0
    print(f"{job}\nPart  status, s  its CPU, s  Peak, MiB  Copy, MiB  File at most, MiB")
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        assert child.stdin and child.stdout
        for part in range(1, 8):
            largest, copy = map(int, child.stdout.readline().split())
            status = run(BUILD / "bin/gpuwhy", "status", child.pid)
            statuses.append(status.wall_s)
            peaks.append(peak_mib(child.pid))
            figures = f"{status.wall_s:10.2f} {status.cpu_s:11.2f} {peaks[-1]:10.0f}"
            print(f"{part:4} {figures} {copy / MIB:10.1f} {largest / MIB:18.1f}", flush=True)
            child.stdin.write(b"\n")
        ended = time.perf_counter()
        if child.wait() != 0:
            raise subprocess.CalledProcessError(child.returncode, words)
        exit_s = time.perf_counter() - ended
    print(f"From the job's end to the exit, with the report: {exit_s:.2f} s")
    targets = {
        f"status within {MOST_SECONDS} s": max(statuses) <= MOST_SECONDS,
        f"the exit within {MOST_SECONDS} s": exit_s <= MOST_SECONDS,
        "flat memory": peaks[-1] <= MOST_GROWTH * peaks[1],
        "the file within --max-size": not max_bytes or largest <= max_bytes,
    }
    return [target for target, is_met in targets.items() if not is_met]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", default="healthy_nbody", help="a file of tests/e2e/recordings")
    parser.add_argument("--days", type=float, default=7)
    parser.add_argument("--max-size-mib", type=int, default=100, help="0 for no bound")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        seconds = round(args.days * 86400)
        missed = simulate(args.job, seconds, args.max_size_mib * MIB or None, Path(folder))
    for target in missed:
        print(f"Missed: {target}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
