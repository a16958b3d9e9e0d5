#!/usr/bin/env python3
"""Scrapes `gpuwhy serve` on the fake NVML, with 8 GPUs and 500 real processes. Needs
`scripts/build all`. Exits 1 if descriptors grow after the first tenth, or memory by over 1 MiB."""

from __future__ import annotations

import argparse
import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

from serve_client import BUILD, Exporter, gpuwhy_serve

GPUS = 8
PROCESSES = 500


def state_at_rest(exporter: Exporter) -> tuple[float, int]:
    # Closed connections are let go of within a second, and a sample has files open for a moment.
    time.sleep(1.2)
    counts = []
    for _ in range(10):
        counts.append(len(os.listdir(f"/proc/{exporter.pid}/fd")))
        time.sleep(0.05)
    return exporter.memory_mib("VmRSS"), min(counts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD)
    parser.add_argument("--scrapes", type=int, default=100_000)
    args = parser.parse_args()
    fake = args.build.resolve() / "tests/fakes/nvml"
    if not (fake / "libnvidia-ml.so.1").exists() or args.scrapes < 10:
        parser.error("this needs `scripts/build all`, and 10 scrapes or more")

    with contextlib.ExitStack() as stack:
        rows = []
        for _ in range(PROCESSES):
            process = stack.enter_context(subprocess.Popen(["sleep", "3600"]))
            stack.callback(process.kill)
            rows.append(f"{process.pid}:{1 << 20}")
        lists = (f"gpu{gpu}.processes={','.join(rows[gpu::GPUS])}" for gpu in range(GPUS))
        environment = {"LD_LIBRARY_PATH": str(fake), "FAKE_NVML": f"gpus={GPUS};{';'.join(lists)}"}
        exporter = stack.enter_context(gpuwhy_serve(str(args.build / "bin/gpuwhy"), environment))
        states = []
        for tenth in range(1, 11):
            for _ in range(args.scrapes // 10):
                size = len(exporter.scrape())
            memory, descriptors = state_at_rest(exporter)
            states.append((memory, descriptors))
            scrapes = tenth * (args.scrapes // 10)
            print(
                f"{scrapes:7} scrapes of {size} bytes: {memory:.2f} MiB, {descriptors} descriptors"
            )
    return 0 if states[-1][0] - states[0][0] <= 1 and states[-1][1] <= states[0][1] else 1


if __name__ == "__main__":
    sys.exit(main())
