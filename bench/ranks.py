#!/usr/bin/env python3
"""Times `gpuwhy report` on a job of many ranks, of which one is slow and one is missing.

Exits 1 if a target is missed. docs/performance.md describes the method.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from report import BENCH, BUILD, MOST_TIME_FOR_TEN_TIMES, RECORDINGS, costs, verdict
from report_runs import Run, estimate, interleave, run

JOBS = ("healthy_resnet", "hf_generate")
RANKS = 2048
SECONDS = 600

MOST_WALL_S = 30
MOST_MIB = 512
SCREEN_LINES, SCREEN_COLUMNS = 50, 80


def planted(ranks: int) -> tuple[int, int]:
    """The slow rank and the missing one. Neither is among the first files."""
    return ranks * 2 // 3, ranks * 5 // 6


def write_job(job: str, ranks: int, folder: Path) -> Path:
    folder /= f"{job}-{ranks}"
    if not folder.exists():
        folder.mkdir(parents=True)
        source = RECORDINGS / f"{job}.gpuwhy"
        run(BUILD / "bench/rank_recordings", source, folder, ranks, SECONDS, *planted(ranks))
    return folder


def report(folder: Path) -> Run:
    return run(BUILD / "bin/gpuwhy", "report", folder)


def check_text(text: str) -> list[bool]:
    slow, missing = planted(RANKS)
    lines = text.splitlines()
    columns = max(map(len, lines))
    named = (f"wait for rank {slow} ", f" {slow} (straggler)", f"missing rank {missing}:")
    found = sum(words in " ".join(text.split()) for words in named)
    return [
        verdict(
            f"{len(lines)} lines of up to {columns} columns",
            f"{SCREEN_LINES} of {SCREEN_COLUMNS}",
            len(lines) <= SCREEN_LINES and columns <= SCREEN_COLUMNS,
        ),
        verdict(
            f"{found} of the slow rank's finding, its row and the missing rank",
            "all three",
            found == len(named),
        ),
    ]


def time_job(job: str, rounds: int, folder: Path) -> list[bool]:
    # Rounded down, so that the larger job has at least ten times the ranks.
    folders = [write_job(job, ranks, folder) for ranks in (RANKS // 10, RANKS)]
    os.sync()
    tenth, whole = interleave([partial(report, each) for each in folders], rounds)
    size = sum(path.stat().st_size for path in folders[1].iterdir())
    print(whole[0].output)
    print(f"{job}, {RANKS} ranks, {size / 1e9:.1f} GB: {costs(whole)}")
    print(f"{job}, {RANKS // 10} ranks: {costs(tenth)}; load {os.getloadavg()[0]:.1f}")
    wall = estimate([each.wall_s for each in whole])
    peak = max(each.peak_mib for each in whole)
    growth = estimate([b.wall_s / a.wall_s for a, b in zip(tenth, whole)])
    cpu_growth = estimate([b.cpu_s / a.cpu_s for a, b in zip(tenth, whole)])
    return [
        *check_text(whole[0].output),
        verdict(f"{wall:.1f} s", f"under {MOST_WALL_S}", wall.mean < MOST_WALL_S),
        verdict(f"{peak:.0f} MiB", f"under {MOST_MIB}", peak < MOST_MIB),
        verdict(
            f"{growth:.1f} times the time of a tenth, and {cpu_growth:.1f} times its CPU time",
            f"{MOST_TIME_FOR_TEN_TIMES} or less",
            growth.mean <= MOST_TIME_FOR_TEN_TIMES,
        ),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=JOBS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--keep", type=Path, help="a folder that keeps the recordings for next time"
    )
    args = parser.parse_args()
    if args.rounds < 2:
        parser.error("--rounds must be 2 or more")
    os.environ["COLUMNS"] = str(SCREEN_COLUMNS)
    verdicts = []
    try:
        run(BENCH.parent / "scripts/build", "gpuwhy_command", "rank_recordings")
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        for job in [args.only] if args.only else JOBS:
            with tempfile.TemporaryDirectory() as folder:
                verdicts += time_job(job, args.rounds, args.keep or Path(folder))
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"ranks.py: {error}", file=sys.stderr)
        return 2
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
