"""Judges gpuwhy's reports on the examples, from the logs and recordings in a folder."""

from __future__ import annotations

import glob
import json
import re
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FAULT_MARK = re.compile(r"(?:#|//) fault(?:: (.+))?$")
STEP_TIME = re.compile(r"^step time: ([0-9.]+) ms", re.MULTILINE)


@dataclass
class Result:
    name: str
    faults: list[str]
    places: list[str]
    pairs_ms: list[tuple[float, float]]  # A step with the fault, and without.
    traced_ms: float | None
    report: dict[str, Any] | None
    fixed_report: dict[str, Any] | None

    @property
    def fault(self) -> str | None:
        return self.faults[0] if self.faults else None

    @property
    def first(self) -> dict[str, Any]:
        return dict(self.report["findings"][0]) if self.report and self.report["findings"] else {}

    @property
    def gains(self) -> list[float]:
        return [faulty / fixed for faulty, fixed in self.pairs_ms]

    @property
    def speedup(self) -> float | None:
        return median(self.gains)

    @property
    def is_right(self) -> bool:
        # Without a finished, traced job, "no finding" would prove nothing.
        if not (self.report and self.traced_ms and self.report["kernels"]):
            return False
        findings = self.report["findings"]
        if self.fault is None:
            # A server may be told what its working time goes to, but is promised no gain.
            return not any(each["speedup"] or not self.report.get("serving") for each in findings)
        if not self.places or self.first.get("id") != self.fault:
            return False
        named = f"{self.first['where']} {(self.first.get('setting') or {}).get('name')}"
        place = rf"(?<!\w)({'|'.join(map(re.escape, self.places))})(?!\w)"
        return bool(re.search(place, named)) and set(self.faults) <= {f["id"] for f in findings}

    @property
    def is_gone_when_fixed(self) -> bool:
        report = self.fixed_report or {}
        return bool(report.get("kernels")) and all(
            f["id"] != self.fault for f in report["findings"]
        )

    @property
    def is_in_range(self) -> bool:
        predicted = self.first.get("speedup")
        if not predicted or self.speedup is None:
            return False
        return bool(predicted["low"] <= self.speedup <= predicted["high"])

    @property
    def width(self) -> float | None:
        predicted = self.first.get("speedup")
        return float(predicted["high"] / predicted["low"]) if predicted else None


def median(values: list[float]) -> float | None:
    return statistics.median(values) if values else None


def marked_places(source: Path, file_name: str) -> list[str]:
    marks = map(FAULT_MARK.search, source.read_text(encoding="utf-8").splitlines())
    return [mark[1] or f"{file_name}:{number}" for number, mark in enumerate(marks, 1) if mark]


def step_ms(log: Path) -> float | None:
    found = STEP_TIME.search(log.read_text(errors="replace")) if log.exists() else None
    return float(found[1]) if found else None


def timed_pairs(name: str, folder: Path) -> list[tuple[float, float]]:
    pairs = []
    for log in sorted(folder.glob(f"{glob.escape(name)}.faulty*.log")):
        twin = log.with_name(f"{name}.fixed{log.name.removeprefix(f'{name}.faulty')}")
        faulty, fixed = step_ms(log), step_ms(twin)
        if faulty and fixed:
            pairs.append((faulty, fixed))
    return pairs


def report_on(gpuwhy: Path, recording: Path) -> dict[str, Any] | None:
    command = [str(gpuwhy), "report", str(recording), "--format", "json"]
    try:
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=60).stdout)
    except (ValueError, subprocess.TimeoutExpired):
        return None
    # A job waits for its turn after its imports, which gpuwhy takes for a slow start.
    return {**report, "findings": [f for f in report["findings"] if f["id"] != "slow-startup"]}


def read_result(source: Path, faults: list[str], gpuwhy: Path, folder: Path) -> Result:
    name = source.stem
    # The example may have been edited since, so the copy that ran knows the line.
    kept = folder / f"{name}.source.txt"
    fixed = folder / f"{name}-fixed.gpuwhy"
    return Result(
        name,
        faults,
        marked_places(kept if kept.exists() else source, source.name),
        timed_pairs(name, folder),
        step_ms(folder / f"{name}.traced.log"),
        report_on(gpuwhy, folder / f"{name}.gpuwhy"),
        (report_on(gpuwhy, fixed) or {}) if fixed.exists() else None,
    )


def number(value: float | None, form: str = "{:.2f}") -> str:
    return "n/a" if value is None else form.format(value)


def verdict_cells(result: Result) -> list[str]:
    first, predicted = result.first, result.first.get("speedup")
    wanted = (
        f"{' and '.join(result.faults)} at {' or '.join(result.places)}" if result.fault else "none"
    )
    return [
        result.name,
        first.get("id", "none" if result.report else "no report"),
        re.sub(r"^\S*/", "", first.get("where") or ""),
        "yes" if result.is_right else f"no: {wanted}",
        f"{predicted['low']:.2f}–{predicted['high']:.2f}×" if predicted else "",
        number(result.speedup, "{:.2f}×") if result.fault else "",
        f"{min(result.gains):.2f}–{max(result.gains):.2f}×" if len(result.gains) > 1 else "",
        ("yes" if result.is_in_range else "no") if result.fault else "",
    ]


def timing_cells(result: Result) -> list[str]:
    report = result.report or {}
    steps = report.get("steps")
    return [
        result.name,
        *(
            number(median([ms[i] for ms in result.pairs_ms])) if result.fault else ""
            for i in (0, 1)
        ),
        number(result.traced_ms),
        number(1e3 * steps["mean_s"] if steps else None),
        number(report.get("stats", {}).get("gpu_utilization"), "{:.0%}"),
        ", ".join(finding["id"] for finding in report.get("findings", [])[1:]),
    ]


def table(header: str, rows: list[list[str]]) -> str:
    rows = [header.split("|"), *rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def summary(results: list[Result]) -> tuple[str, bool]:
    """The tables and scores in Markdown, and whether every target is met."""
    faulty = [result for result in results if result.fault]
    healthy = [result for result in results if not result.fault]
    scores = [
        ("First finding and place right", [result.is_right for result in faulty], 90),
        ("Measured gain in the predicted range", [result.is_in_range for result in faulty], 80),
        ("Healthy jobs without a finding", [result.is_right for result in healthy], 100),
    ]
    if gone := [each.is_gone_when_fixed for each in faulty if each.fixed_report is not None]:
        scores.append(("Fixed jobs without that finding", gone, 100))
    width = median([result.width for result in faulty if result.width])
    cards = {gpu["model"] for r in results if r.report for gpu in r.report["gpus"] if gpu["model"]}
    parts = [
        f"GPU: {', '.join(sorted(cards)) or 'n/a'}",
        table(
            "Job|First finding|Blamed|Right|Predicted|Measured|Its pairs|In range",
            [verdict_cells(result) for result in results],
        ),
        table(
            "Job|Faulty ms|Fixed ms|Traced ms|Reported ms|GPU busy|Other findings",
            [timing_cells(result) for result in results],
        ),
        "\n".join(
            f"- {label}: {sum(marks)} of {len(marks)} (target {percent}%)"
            for label, marks, percent in scores
        )
        + f"\n- Median of high over low: {number(width)} (target 2 or less)",
    ]
    met = all(100 * sum(marks) >= percent * len(marks) for _, marks, percent in scores)
    return "\n\n".join(parts) + "\n", met and (width or 0) <= 2
