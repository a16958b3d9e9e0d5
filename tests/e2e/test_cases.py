"""Reports on traces that are easy to misread. cases/README.md explains the expectations."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from product import gpuwhy, json_of

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
NOT_OF_THE_REPORT = {"fault", "note", "may_refuse_naming"}

Report = dict[str, Any]


def findings(report: Report) -> list[str]:
    return [finding["id"] for finding in report["findings"]]


def total(report: Report, key: str) -> int:
    return sum(gpu[key] for gpu in report["gpus"])


def of_steps(report: Report, key: str) -> float | None:
    return report["steps"][key] if report["steps"] else None


def stragglers(report: Report) -> list[int]:
    return [rank["rank"] for rank in report["ranks"] if rank["straggler"]]


def about(values: list[float | None]) -> list[object]:
    return [None if value is None else pytest.approx(value, rel=0.1) for value in values]


JSON_CHECKS: dict[str, Callable[[Report, Any], bool]] = {
    "kernel_count": lambda report, count: total(report, "kernel_count") == count,
    "kernel_ns": lambda report, time: total(report, "kernel_ns") == time,
    "comm_ns": lambda report, times: [gpu["comm_ns"] for gpu in report["gpus"]] == times,
    "lost_records": lambda report, count: report["trace"]["lost_records"] == count,
    "min_utilization": lambda report, least: report["stats"]["gpu_utilization"] >= least,
    "max_utilization": lambda report, most: report["stats"]["gpu_utilization"] <= most,
    "steps": lambda report, count: of_steps(report, "count") == count,
    "mean_step_s_one_of": lambda report, times: of_steps(report, "mean_s") in about(times),
    "first_finding": lambda report, finding: findings(report)[:1] == [finding],
    "no_findings": lambda report, ids: not set(findings(report)) & set(ids),
    "straggler_rank": lambda report, rank: stragglers(report) == [rank],
}
TEXT_CHECKS: dict[str, Callable[[str, str], bool]] = {
    "text_matches": lambda text, pattern: re.search(pattern, text) is not None,
    "text_lacks": lambda text, words: words not in text,
}


def test_every_case_has_expectations() -> None:
    assert {path.name for path in CASES.iterdir()} == {*EXPECTED, "expected.json", "README.md"}


@pytest.mark.parametrize("name", EXPECTED)
def test_case(name: str) -> None:
    expected = EXPECTED[name]
    result = gpuwhy("report", CASES / name)
    if result.returncode != 0 and "may_refuse_naming" in expected:
        assert expected["may_refuse_naming"] in result.stderr
        return
    assert result.returncode == 0, result.stderr
    # A phrase may be wrapped over two lines.
    text = " ".join(result.stdout.split())
    report = json_of("report", CASES / name)

    def is_met(key: str) -> bool:
        if key in TEXT_CHECKS:
            return TEXT_CHECKS[key](text, expected[key])
        return JSON_CHECKS[key](report, expected[key])

    unmet = {key: expected[key] for key in expected.keys() - NOT_OF_THE_REPORT if not is_met(key)}
    assert not unmet, f"{expected['fault']}:\n{result.stdout}"
