#!/usr/bin/env python3
"""Times `gpuwhy report` on long recordings, and beside HolisticTraceAnalysis on a long trace.

Exits 1 if a target is missed. docs/performance.md describes the method.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from report_runs import Run, estimate, interleave, run

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"
RECORDINGS = BENCH.parent / "tests/e2e/recordings"
JOBS = ("healthy_resnet", "torch_small_kernels", "hf_generate", "torch_item")
JOBS_IN_WINDOWS = tuple(f"{job}.windows" for job in JOBS[1:])
WEEK_JOBS = ("healthy_nbody",)
WEEK_S = 7 * 24 * 3600
PUBLIC_TRACE = "hta_nccl.json.gz"

OPERATIONS = 20_000_000
LEAST_MILLIONS_A_SECOND = 5
MOST_MIB = 256
MOST_TIME_FOR_TEN_TIMES = 11
LEAST_TIMES_FASTER = 20
LEAST_TIMES_SMALLER = 10


def report(path: Path) -> Run:
    return run(BUILD / "bin/gpuwhy", "report", path, "--format", "json")


def operations_in(result: Run) -> int:
    summary = json.loads(result.output)
    return sum(row["count"] for row in summary["kernels"] + summary["copies"])


def verdict(figure: str, target: str, is_met: bool) -> bool:
    print(f"  {figure}; target {target}: {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


def costs(runs: list[Run]) -> str:
    wall, cpu = estimate([r.wall_s for r in runs]), estimate([r.cpu_s for r in runs])
    return f"wall {wall:.2f} s, CPU {cpu:.2f} s, {max(r.peak_mib for r in runs):.0f} MiB"


def lengthen(job: str, operations: int, seconds: float, path: Path) -> None:
    run(BUILD / "bench/report_recording", RECORDINGS / f"{job}.gpuwhy", operations, path, seconds)


def measure_week(job: str, folder: Path) -> bool:
    lengthen(job, sys.maxsize, WEEK_S, folder / "week.gpuwhy")
    result = report(folder / "week.gpuwhy")
    print(f"{job} for a week, {operations_in(result):,} operations: {result.wall_s:.1f} s")
    peak = result.peak_mib
    return verdict(f"{peak:.0f} MiB", f"{MOST_MIB} or less", peak <= MOST_MIB)


def time_recording(job: str, rounds: int, folder: Path) -> list[bool]:
    files = {folder / "short.gpuwhy": OPERATIONS // 10, folder / "long.gpuwhy": OPERATIONS}
    for path, operations in files.items():
        lengthen(job, operations, math.inf, path)
    os.sync()
    short, long = interleave([partial(report, path) for path in files], rounds)
    count = operations_in(long[0])
    print(f"{job}, {count:,} operations: {costs(long)}; load {os.getloadavg()[0]:.1f}")

    rate = estimate([count / r.wall_s / 1e6 for r in long])
    peak = max(r.peak_mib for r in long)
    # Only whole steps are repeated, so the sizes differ by not quite ten.
    to_ten = 10 * operations_in(short[0]) / count
    growth = estimate([to_ten * b.wall_s / a.wall_s for a, b in zip(short, long)])
    return [
        verdict(
            f"{rate:.1f} million operations a second",
            f"{LEAST_MILLIONS_A_SECOND} or more",
            rate.mean >= LEAST_MILLIONS_A_SECOND,
        ),
        verdict(f"{peak:.0f} MiB", f"{MOST_MIB} or less", peak <= MOST_MIB),
        verdict(
            f"{growth:.1f} times the time of a tenth",
            f"{MOST_TIME_FOR_TEN_TIMES} or less",
            growth.mean <= MOST_TIME_FOR_TEN_TIMES,
        ),
    ]


def install_peer(venv: Path) -> Path:
    if not venv.exists():
        run(sys.executable, "-m", "venv", venv)
    python = venv / "bin/python"
    requirements = BENCH / "report_requirements.txt"
    run(python, "-m", "pip", "install", "-q", "--disable-pip-version-check", "-r", requirements)
    return python


def peer_report(python: Path, trace: Path) -> Run:
    result = run(python, BENCH / "report_hta.py", trace)
    return replace(result, **json.loads(result.output.splitlines()[-1]))


def beats_peer(label: str, ours: list[Run], theirs: list[Run]) -> list[bool]:
    print(f"gpuwhy, {label}: {costs(ours)}")
    faster = estimate([b.wall_s / a.wall_s for a, b in zip(ours, theirs)])
    smaller = min(b.peak_mib / a.peak_mib for a, b in zip(ours, theirs))
    return [
        verdict(
            f"{faster:.0f} times as fast",
            f"{LEAST_TIMES_FASTER} or more",
            faster.mean >= LEAST_TIMES_FASTER,
        ),
        verdict(
            f"1/{smaller:.0f} of the memory",
            f"1/{LEAST_TIMES_SMALLER} or less",
            smaller >= LEAST_TIMES_SMALLER,
        ),
    ]


def time_trace(args: argparse.Namespace, folder: Path) -> list[bool]:
    python = install_peer(args.venv)
    plain, packed = folder / "trace.json", folder / "trace.json.gz"
    run(sys.executable, BENCH / "report_trace.py", args.trace, args.copies, plain)
    run("gzip", "--keep", plain)
    os.sync()
    cases = [partial(report, plain), partial(peer_report, python, plain), partial(report, packed)]
    ours, theirs, ours_packed = interleave(cases, args.rounds)
    print(
        f"{args.copies} copies of {args.trace.name}, {plain.stat().st_size / 1e6:.0f} MB, "
        f"{operations_in(ours[0]):,} operations; load {os.getloadavg()[0]:.1f}"
    )
    print(f"HolisticTraceAnalysis, plain: {costs(theirs)}")
    return beats_peer("plain", ours, theirs) + beats_peer("gzip", ours_packed, theirs)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("recordings", "trace"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--trace",
        type=Path,
        default=Path(os.environ.get("GPUWHY_PUBLIC_TRACES", ".")) / PUBLIC_TRACE,
        help=f"a gzipped PyTorch trace to repeat (default: $GPUWHY_PUBLIC_TRACES/{PUBLIC_TRACE})",
    )
    parser.add_argument("--copies", type=int, default=25)
    parser.add_argument("--venv", type=Path, default=BUILD / "hta-venv", help="for the peer")
    args = parser.parse_args()
    if args.rounds < 2 or args.copies < 1:
        parser.error("--rounds must be 2 or more, and --copies 1 or more")
    if args.only != "recordings" and not args.trace.is_file():
        parser.error(f"{args.trace} is missing: name a trace with --trace, or --only recordings")
    return args


def main() -> int:
    args = parse_arguments()
    verdicts = []
    try:
        run(BENCH.parent / "scripts/build", "gpuwhy_command", "report_recording")
        with tempfile.TemporaryDirectory() as folder:
            if args.only != "trace":
                for job in JOBS + JOBS_IN_WINDOWS:
                    verdicts += time_recording(job, args.rounds, Path(folder))
                verdicts += [measure_week(job, Path(folder)) for job in WEEK_JOBS]
            if args.only != "recordings":
                verdicts += time_trace(args, Path(folder))
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"report.py: {error}", file=sys.stderr)
        return 2
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
