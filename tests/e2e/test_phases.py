"""Phases, kinds of step and replay, from a stored copy of tests/render/phased_report.hpp."""

import csv
import io

import pytest
from export_support import exported, refusal
from html_support import browser, page_without_errors, written  # noqa: F401
from product import SOURCE, json_of
from python_support import import_package
from schemas import valid

TESTLOGS = SOURCE / "tests" / "e2e" / "testlogs"
PHASED = TESTLOGS / "phases.pb"


def test_json_has_them_and_findings_that_no_schema_names():
    report = valid("report", json_of("report", PHASED))
    assert report["phases"][3] == {
        "kind": "stall",
        "start_s": 60,
        "end_s": 78,
        "share": 0.18,
        "gpu_utilization": 0,
        "steps": None,
        "where": "train.py:61",
    }
    assert [kind["name"] for kind in report["step_kinds"]] == ["training", "evaluation"]
    assert report["replay"] == {"error": -0.012}
    assert [finding["id"] for finding in report["findings"]] == ["pipeline-bubble", "page-faults"]
    shares = valid("diff", json_of("diff", PHASED, PHASED))["after"]["shares"]
    assert shares["suspended"] == pytest.approx(6 / 90)


def test_an_older_testlog_has_none():
    report = json_of("report", TESTLOGS / "version-1.pb")
    assert (report["phases"], report["step_kinds"], report["replay"]) == ([], [], None)


def test_python_has_their_rows():
    report = import_package().load(PHASED)
    assert report.phases.to_pandas()["share"].sum() == pytest.approx(1)
    assert (report.step_kinds[0].where, report.replay.error) == ("train.py:40", -0.012)
    assert report.gpus[0].steady.idle_ns.suspended == 6e9 and report.findings[1].speedup is None


@pytest.mark.parametrize("table", ["phases", "step-kinds"])
def test_csv_has_the_figures_of_json(table):
    text = exported("report", PHASED, "--format", "csv", "--table", table).decode()
    rows = list(csv.DictReader(io.StringIO(text)))
    expected = json_of("report", PHASED)[table.replace("-", "_")]
    assert len(rows) == len(expected) > 1
    for row, figures in zip(rows, expected):
        assert list(row) == list(figures)
        assert {k: type(v)(row[k]) if row[k] else None for k, v in figures.items()} == figures


def test_a_table_that_cannot_be_written_is_refused():
    assert "needs --format csv" in refusal("report", PHASED, "--table", "phases")
    assert "or step-kinds" in refusal("report", PHASED, "--format", "csv", "--table", "phase")


def test_the_strip_draws_each_phase_to_scale(page, tmp_path):
    page.open(written(tmp_path, "report", PHASED))
    whole = page.find("svg.phases").size["width"]
    widths = [part.size["width"] / whole for part in page.find_all("svg.phases rect")]
    assert widths == pytest.approx([0.1, 0.45, 0.05, 0.18, 0.15, 0.05, 0.02], abs=0.005)
    assert "one stall" in page.text("#phases") and "evaluation" in page.text("#steps")
