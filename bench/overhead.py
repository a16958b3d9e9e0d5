#!/usr/bin/env python3
"""Measures what gpuwhy costs five PyTorch jobs, beside no tool, Nsight Systems and torch.profiler.
Exits 1 unless every target that it measured is met."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import math
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from overhead_jobs import JOBS, SERVER
from overhead_trials import TOOLS, WINDOW_SCALE, Bench, Trial
from report_runs import margin_of_mean

MIB = 1 << 20
PARTS = ["start", "turns", "steps", "size"]
SLOWDOWN_TARGETS = {**dict.fromkeys(JOBS, 1.0), "gpu-bound": 0.3}
P99_PARTS = 20
WINDOWED = ("auto", "no-detach")
Round = dict[str, Trial]
Pairs = list[list[list[float]]]  # Of turns without gpuwhy and with, as the times of their steps.


def judge(label: str, values: list[float], unit: str, most: float | None = None) -> bool:
    """Prints the mean with its 95% interval."""
    mean, margin = statistics.mean(values), margin_of_mean(values)
    interval = f" ± {margin:.2f}" if len(values) > 1 else ""
    verdict = "" if most is None else f"  at most {most:g}: {'met' if mean <= most else 'MISSED'}"
    if most is not None and abs(mean - most) < margin:
        verdict += ", within the noise"
    print(f"  {label:<42} {mean:8.2f}{interval} {unit}{verdict}", flush=True)
    return most is None or mean <= most


def kernel_shares(report: dict[str, Any]) -> dict[str, float]:
    total = sum(kernel["estimated_total_ns"] for kernel in report["kernels"])
    return {k["name"]: 100 * k["estimated_total_ns"] / total for k in report["kernels"]}


def share_error(auto: Trial, full: Trial) -> float:
    ours, truth = kernel_shares(auto.report), kernel_shares(full.report)
    return max(abs(ours.get(name, 0) - truth[name]) for name in list(truth)[:10])


def first_finding(trial: Trial) -> str:
    return next((str(finding["id"]) for finding in trial.report["findings"]), "none")


def bytes_per_operation(trial: Trial) -> float:
    tables = trial.report["kernels"] + trial.report["copies"]
    return float(trial.recording_bytes / sum(row["count"] for row in tables))


def judge_windows(tool: str, rounds: list[Round]) -> list[bool]:
    errors = [100 * (r["none"].step_s * r[tool].report["stats"]["throughput"] - 1) for r in rounds]
    sign = math.copysign(1, sum(errors))
    added = [(r[tool].rss - r["none"].rss) / MIB for r in rounds]
    met = [
        judge(f"{tool}: steps/s off the untraced job's by", [sign * e for e in errors], "%", 1),
        judge(f"{tool}: memory added", added, "MiB", 64),
    ]
    if "full" in rounds[0]:
        errors = [share_error(r[tool], r["full"]) for r in rounds]
        met.append(judge(f"{tool}: top ten shares off full's by", errors, "points", 3))
        firsts = {(first_finding(r[tool]), first_finding(r["full"])) for r in rounds}
        print(f"  first findings of {tool} and full: {sorted(firsts)}")
        met.append(all(windowed == full for windowed, full in firsts))
    return met


def judge_job(job: str, rounds: list[Round]) -> list[bool]:
    tools = rounds[0].keys()
    print(f"{job}: {statistics.mean(r['none'].step_s for r in rounds) * 1e3:.2f} ms a step")
    slower = {t: [100 * (r[t].step_s / r["none"].step_s - 1) for r in rounds] for t in tools}
    met = [
        judge(
            f"{tool}: slower by",
            slower[tool],
            "%",
            SLOWDOWN_TARGETS[job] if tool == "auto" else None,
        )
        for tool in TOOLS[1:]
        if tool in tools
    ]
    if "auto" in tools:
        met += judge_windows("auto", rounds)
    if "full" in tools:
        fulls = [trials["full"] for trials in rounds]
        met.append(judge("full: recording", [bytes_per_operation(t) for t in fulls], "B an op", 12))
        met.append(judge("full: lost", [t.report["trace"]["lost_records"] for t in fulls], "", 0))
    if "full" in tools and "nsys" in tools and job in ("launch-bound", "generation"):
        ratios = [added / statistics.mean(slower["nsys"]) for added in slower["full"]]
        met.append(judge("full: share of nsys's added time", ratios, "", 0.7))
    return met


def as_trimmed(values: list[float]) -> list[float]:
    """Values whose mean is that of the middle three fifths, and whose interval is Yuen's for it."""
    ordered, cut = sorted(values), len(values) // 5
    middle = ordered[cut : len(values) - cut]
    clipped = [min(max(value, middle[0]), middle[-1]) for value in ordered]
    centre, old_centre = statistics.mean(middle), statistics.mean(clipped)
    return [centre + (value - old_centre) * len(values) / len(middle) for value in clipped]


def judge_cost_of_windows(job: str, steps: list[Any]) -> float:
    """Returns by how many percent the windows after the first slow a job, until they thin out."""
    steps = list(itertools.dropwhile(lambda step: step[1], steps))
    untraced = [time for time, is_traced in steps if not is_traced]
    if not untraced:
        raise RuntimeError(f"{job} was traced whole")
    usual = statistics.mean(untraced)
    runs = itertools.groupby(steps, lambda step: step[1])
    costs = [sum(time - usual for time, _ in run) for is_traced, run in runs if is_traced]
    judge(f"each of {len(costs)} windows costs", [1e3 * cost for cost in costs or [0]], "ms")
    slower: float = 100 * sum(costs) / (usual * len(steps)) / WINDOW_SCALE
    judge("slower through windows by", [slower], "%")
    return slower


def p99_changes(pairs: Pairs, steps: list[Any]) -> list[float]:
    """Values whose mean is the change in percent, and whose interval is the jackknife's over parts
    of the turns. Steps in windows are put in at their share, as slower than all others."""
    later = list(itertools.dropwhile(lambda step: step[1], steps))
    in_windows = sum(is_traced for _, is_traced in later) / len(later) / WINDOW_SCALE

    def change(pairs: Pairs) -> float:
        alone, watched = (sorted(time for pair in pairs for time in pair[side]) for side in (0, 1))
        high = watched[min(len(watched) - 1, int(len(watched) * 0.99 / (1 - in_windows)))]
        return 100 * (high / alone[int(len(alone) * 0.99)] - 1)

    whole, parts = change(pairs), min(P99_PARTS, len(pairs))
    if parts == 1:
        return [whole]
    without = [
        change([pair for i, pair in enumerate(pairs) if i % parts != part]) for part in range(parts)
    ]
    centre = statistics.mean(without)
    return [whole + (parts - 1) * (centre - value) for value in without]


def usual_step(pairs: Pairs) -> float:
    return statistics.mean(time for alone, _ in pairs for time in alone)


def mean_changes(pairs: Pairs) -> list[float]:
    """In percent of the usual step. A mean of ratios would grow with the denominators' noise."""
    usual = usual_step(pairs)
    return [100 * (statistics.mean(on) - statistics.mean(off)) / usual for off, on in pairs]


def take_turns(bench: Bench, job: str, steps: list[Any], args: argparse.Namespace) -> Pairs:
    """In new processes each round, until the intervals are within `--margin`."""
    pairs: Pairs = []
    copies = 1 if job == SERVER else args.copies
    for number in range(args.rounds):
        pairs += bench.turns(job, args.warm_up, args.turn_seconds, copies, args.alternate, number)
        (bench.folder / f"{job}.turns.json").write_text(json.dumps(pairs))
        changes = [mean_changes(pairs), *([p99_changes(pairs, steps)] if job == SERVER else [])]
        if all(margin_of_mean(values) <= args.margin for values in changes):
            break
    return pairs


def judge_turns(job: str, pairs: Pairs, steps: list[Any]) -> list[bool]:
    usual_ms = 1e3 * usual_step(pairs)
    print(f"{job}, within a process: {usual_ms:.2f} ms a step, {len(pairs)} pairs of turns")
    between = mean_changes(pairs)
    judge("slower between windows by", between, "%")
    judge("without the fifths at both ends", as_trimmed(between), "%")
    windows = judge_cost_of_windows(job, steps)
    met = [judge("together", [each + windows for each in between], "%", SLOWDOWN_TARGETS[job])]
    if job == SERVER:
        met.append(judge("p99 higher by", p99_changes(pairs, steps), "%", 2))
    return met


def judge_throughput(reported: float, steps: list[Any]) -> bool:
    usual = statistics.mean(time for time, is_traced in steps if not is_traced)
    return judge("steps/s off the untraced steps' by", [100 * abs(reported * usual - 1)], "%", 1)


def run_rounds(bench: Bench, job: str, args: argparse.Namespace) -> list[Round]:
    # A tool that traces everything has no windows to wait for.
    times = {tool: (args.warm_up / 4, args.seconds / 3) for tool in args.tools}
    times.update(
        {tool: (args.warm_up, args.seconds) for tool in {"none", *WINDOWED} & {"none", *times}}
    )
    rounds = []
    for number in range(args.rounds):
        rounds.append(bench.round(job, times, str(number)))
        steps_ms = {tool: round(1e3 * trial.step_s, 4) for tool, trial in rounds[-1].items()}
        print(f"{job}, ms a step: {steps_ms}", flush=True)
    return rounds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuwhy", default=str(Path(__file__).parents[1] / "build/bin/gpuwhy"))
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--jobs", nargs="+", choices=list(JOBS), default=list(JOBS))
    parser.add_argument("--tools", nargs="+", choices=TOOLS[1:], default=TOOLS[1:])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=3, help="of timed steps in a trial")
    parser.add_argument("--warm-up", type=float, default=1.5, help="seconds of steps before those")
    parser.add_argument("--turn-seconds", type=float, default=30, help="in a round, up to 100")
    parser.add_argument("--margin", type=float, default=0.7, help="in points, that ends the turns")
    parser.add_argument("--copies", type=int, default=1, help="that take turns, with 4 cores each")
    parser.add_argument(
        "--alternate",
        choices=["both", "hooks", "run"],
        default="both",
        help="what the turns switch",
    )
    parser.add_argument("--size-seconds", type=float, default=3600, help="of recording for sizes")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the recordings here")
    args = parser.parse_args()
    times = args.seconds, args.warm_up, args.turn_seconds, args.size_seconds
    if min(args.rounds, args.copies, *times) <= 0:
        parser.error("--rounds, --copies and all times must be positive")

    met = []
    with contextlib.ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        bench = Bench(args.gpuwhy, args.nsys, args.out or scratch, scratch, cleanup)
        bench.folder.mkdir(parents=True, exist_ok=True)
        if "start" in args.parts:
            print("the smallest CUDA job:")
            added = [bench.added_to_smallest_job(pair % 2 == 0) for pair in range(args.rounds)]
            met.append(judge("added to start-up and exit", added, "s", 0.5))
        timed = args.jobs if "steps" in args.parts else []
        bench.prepare(timed if "nsys" in args.tools else [])
        # A GPU that is never idle keeps CUPTI attached, which no turn could take away.
        alternated = [job for job in args.jobs if "turns" in args.parts and job != "gpu-bound"]
        # A graph keeps the GPU busy, so jobs beside it would wait for it.
        for jobs in ([job for job in alternated if job != SERVER], list({SERVER} & {*alternated})):
            steps = bench.steps_among_windows(jobs, args.warm_up, args.turn_seconds) if jobs else {}
            for job in jobs:
                pairs = take_turns(bench, job, steps[job], args)
                met += judge_turns(job, pairs, steps[job])
                met.append(judge_throughput(bench.throughput_among_windows(job), steps[job]))
        for job in timed:
            met += judge_job(job, run_rounds(bench, job, args))
        bench.end_nsys()
        if "size" in args.parts:
            print("recordings by default:")
            for job, size in bench.bytes_in_first_hour(args.jobs, args.size_seconds).items():
                met.append(judge(job, [size / 1e6], "MB in the first hour", 10))
    return 0 if all(met) else 1


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that the jobs end too.
    try:
        sys.exit(main())
    except (OSError, RuntimeError, subprocess.SubprocessError) as error:
        sys.exit(f"overhead.py: {error}")
