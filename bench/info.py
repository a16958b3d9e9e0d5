#!/usr/bin/env python3
"""Times `gpuwhy info` against plain `nvidia-smi`. Exits 1 if it takes more than half as long."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

TARGET_RATIO = 0.5


def seconds_for(*command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def time_pair(gpuwhy: str, ours_first: bool) -> tuple[float, float]:
    if ours_first:
        return seconds_for(gpuwhy, "info"), seconds_for("nvidia-smi")
    theirs = seconds_for("nvidia-smi")
    return seconds_for(gpuwhy, "info"), theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "build/bin/gpuwhy"
    parser.add_argument("--gpuwhy", default=str(built))
    parser.add_argument("--pairs", type=int, default=20)
    args = parser.parse_args()
    if args.pairs < 2:
        parser.error("--pairs must be 2 or more")
    try:
        time_pair(args.gpuwhy, True)  # Fills the page cache.
        pairs = [time_pair(args.gpuwhy, number % 2 == 0) for number in range(args.pairs)]
    except (OSError, subprocess.CalledProcessError) as error:
        parser.error(f"this needs gpuwhy, nvidia-smi and a GPU: {error}")

    ours, theirs = (1e3 * statistics.median(times) for times in zip(*pairs))
    low, ratio, high = statistics.quantiles([a / b for a, b in pairs], method="inclusive")
    print(f"gpuwhy info {ours:.1f} ms, nvidia-smi {theirs:.1f} ms (medians of {len(pairs)} pairs)")
    print(f"ratio {ratio:.2f} (quartiles {low:.2f} to {high:.2f}); target {TARGET_RATIO} or less")
    return 0 if ratio <= TARGET_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
