#!/usr/bin/env python3
"""Under a steady load, times `gpuwhy top --once` against `nvitop -1`, and checks its values
against nvidia-smi's. Exits 1 if it takes over a third as long, or if a value differs."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

TARGET_RATIO = 1 / 3
MIB = 1 << 20
# nvidia-smi's field: our key, our units in one of theirs, and the slack in their units.
FIELDS = {
    "utilization.gpu": ("gpu_utilization", 0.01, 2),
    "memory.used": ("memory_used_bytes", MIB, 1),
    "memory.total": ("memory_total_bytes", MIB, 1),
    "power.draw": ("power_w", 1, 5),
    "enforced.power.limit": ("power_limit_w", 1, 0.01),
    "temperature.gpu": ("temperature_c", 1, 1),
    "clocks.sm": ("sm_clock_mhz", 1, 15),
}


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def seconds_for(*command: str) -> float:
    began = time.perf_counter()
    output_of(*command)
    return time.perf_counter() - began


def time_pair(gpuwhy: str, ours_first: bool) -> tuple[float, float]:
    if ours_first:
        return seconds_for(gpuwhy, "top", "--once"), seconds_for("nvitop", "-1")
    theirs = seconds_for("nvitop", "-1")
    return seconds_for(gpuwhy, "top", "--once"), theirs


def is_fast(gpuwhy: str, count: int) -> bool:
    time_pair(gpuwhy, True)  # Fills the page cache, and compiles the peer's bytecode.
    pairs = [time_pair(gpuwhy, number % 2 == 0) for number in range(count)]
    ours, theirs = (1e3 * statistics.median(times) for times in zip(*pairs))
    low, ratio, high = statistics.quantiles([a / b for a, b in pairs], method="inclusive")
    print(f"top --once {ours:.0f} ms, nvitop -1 {theirs:.0f} ms (medians of {count} pairs)")
    print(f"ratio {ratio:.2f} (quartiles {low:.2f} to {high:.2f}); target {TARGET_RATIO:.2f}")
    return ratio <= TARGET_RATIO


def nvidia_smi(query: str) -> list[list[str]]:
    text = output_of("nvidia-smi", f"--query-{query}", "--format=csv,noheader,nounits")
    return [line.split(", ") for line in text.splitlines()]


def agrees(gpuwhy: str) -> bool:
    """Ours must lie between nvidia-smi's readings just before and after, within the slack."""
    query = "gpu=uuid," + ",".join(FIELDS)
    before = {row[0]: row[1:] for row in nvidia_smi(query)}
    gpus = json.loads(output_of(gpuwhy, "top", "--once", "--format", "json"))["gpus"]
    after = {row[0]: row[1:] for row in nvidia_smi(query)}
    checks = []
    for gpu in gpus:
        for field, first, last in zip(FIELDS, before[gpu["uuid"]], after[gpu["uuid"]]):
            key, unit, slack = FIELDS[field]
            if gpu[key] is None or "[" in first + last:
                checks.append(gpu[key] is None and "[" in first + last)
                print(f"{field:22} {gpu[key]}, nvidia-smi {first}")
                continue
            low, high = sorted((float(first), float(last)))
            checks.append(low - slack <= gpu[key] / unit <= high + slack)
            print(f"{field:22} {gpu[key] / unit:.1f}, nvidia-smi {first} then {last}")
    theirs = sorted(nvidia_smi("compute-apps=pid,used_memory"))
    processes = [process for gpu in gpus for process in gpu["processes"] or []]
    ours = sorted([str(p["pid"]), str((p["memory_bytes"] or 0) // MIB)] for p in processes)
    print(f"{'pids and their MiB':22} {ours}, nvidia-smi {theirs}")
    checks.append(all(row in ours for row in theirs))
    print(f"{sum(checks)} of {len(checks)} values agree")
    return all(checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "build/bin/gpuwhy"
    parser.add_argument("load", help="the program built from top_load.cu")
    parser.add_argument("--gpuwhy", default=str(built))
    parser.add_argument("--pairs", type=int, default=20)
    args = parser.parse_args()
    if args.pairs < 2:
        parser.error("--pairs must be 2 or more")
    try:
        with subprocess.Popen([args.load, "tensor"], stdout=subprocess.PIPE) as load:
            try:
                if load.stdout is None or not load.stdout.readline():
                    parser.error("the load did not start")
                results = [is_fast(args.gpuwhy, args.pairs), agrees(args.gpuwhy)]
                if load.poll() is not None:
                    parser.error("the load ended early: use fewer pairs")
            finally:
                load.terminate()
    except (OSError, subprocess.CalledProcessError) as error:
        parser.error(f"this needs the load, gpuwhy, nvitop, nvidia-smi and a GPU: {error}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
