"""Reports on recordings of examples/ from an H200, against what bench/examples.py measured."""

import functools
import json
import statistics
from pathlib import Path

import pytest
from product import PUBLIC_TRACES, gpuwhy, json_of
from schemas import valid

RECORDINGS = Path(__file__).with_name("recordings")
MEASURED = json.loads((RECORDINGS / "measured.json").read_text())
FAULTY = [name for name, job in MEASURED.items() if job["finding"]]


@functools.cache
def report_on(name):
    return valid("report", json_of("report", RECORDINGS / f"{name}.gpuwhy"))


@pytest.mark.parametrize("name", FAULTY)
def test_the_first_finding_names_the_fault_and_its_place(name):
    first = report_on(name)["findings"][0]
    assert first["id"] == MEASURED[name]["finding"]
    assert first["where"].removeprefix("examples/").split("(")[0] == MEASURED[name]["place"]


def test_most_measured_gains_lie_in_the_predicted_range_and_none_far_outside():
    inside = 0
    for name in FAULTY:
        predicted, measured = report_on(name)["findings"][0]["speedup"], MEASURED[name]["speedup"]
        assert predicted["low"] / 1.25 <= measured <= predicted["high"] * 1.25, name
        inside += predicted["low"] <= measured <= predicted["high"]
    assert inside >= 0.8 * len(FAULTY)


def test_unedited_replay_reproduces_the_measured_steps():
    files = [*RECORDINGS.glob("*.gpuwhy")]
    files += [*PUBLIC_TRACES.glob("*.json.gz"), *PUBLIC_TRACES.glob("*.sqlite")]
    errors = {file.name: abs(json_of("report", file)["replay"]["error"]) for file in files}
    assert statistics.median(errors.values()) <= 0.02, errors
    assert max(errors.values()) <= 0.05, errors


@pytest.mark.parametrize("name", FAULTY)
def test_a_fix_for_idle_time_gains_no_more_than_the_idle_time(name):
    report = report_on(name)
    for finding in report["findings"]:
        if finding["id"] in ("launch-bound", "allocation-churn"):
            assert finding["speedup"]["high"] * report["stats"]["gpu_utilization"] <= 1 + 1e-9


@pytest.mark.parametrize("name", sorted(set(MEASURED) - set(FAULTY)))
def test_a_healthy_job_gets_no_finding_and_its_bound(name):
    assert report_on(name)["findings"] == []
    assert report_on(name)["bound"].startswith("Bound by")


@pytest.mark.parametrize("name", MEASURED)
def test_the_step_is_the_one_that_the_job_timed(name):
    step_ms = 1000 * report_on(name)["steps"]["mean_s"]
    assert step_ms == pytest.approx(MEASURED[name]["traced_ms"], rel=0.02)


def test_the_text_shows_the_line_to_blame():
    text = gpuwhy("report", RECORDINGS / "torch_dataloader.gpuwhy").stdout
    assert "torch_dataloader.py:37  for images, labels in loader:" in text


@pytest.mark.parametrize("name", ["torch_item", "torch_small_kernels", "hf_generate"])
def test_a_trace_in_windows_tells_the_same_story(name):
    windowed, whole = report_on(f"{name}.windows"), report_on(name)
    assert windowed["trace"]["coverage"] < 0.7
    for key in ("id", "where"):
        assert windowed["findings"][0][key] == whole["findings"][0][key]
    ours, truth = kernel_shares(windowed), kernel_shares(whole)
    assert all(abs(ours[kernel] - truth[kernel]) < 0.03 for kernel in list(truth)[:10])


def kernel_shares(report):
    total = sum(kernel["estimated_total_ns"] for kernel in report["kernels"])
    return {kernel["name"]: kernel["estimated_total_ns"] / total for kernel in report["kernels"]}


def test_calls_that_the_real_driver_refused_get_their_rule_and_function():
    report = report_on("refused_settings")
    [view], [window] = report["views"], report["l2_windows"]
    assert (view["rule"], view["where"]) == ("width", "make_view(unsigned long)")
    assert (window["rule"], window["cuda_error"]) == ("hit-ratio", 1)
