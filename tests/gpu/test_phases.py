"""Phases and kinds of step, against each job's own clock."""

import json
import statistics
from pathlib import Path

import pytest
from test_frameworks import PYTHON, is_installed

JOBS = Path(__file__).with_name("programs") / "phases.py"
pytestmark = pytest.mark.alone


def record(run, name, package, trace):
    if not is_installed(package):
        pytest.skip(f"{package} is not installed")
    job = run(PYTHON, JOBS, name, flags=["--trace", trace], limit_s=60)
    report = job.report()
    assert abs(report["replay"]["error"]) <= 0.05
    return report, json.loads(job.stdout)


@pytest.mark.parametrize("trace", ["auto", "full"])
def test_training_a_stall_and_an_evaluation_are_phases(run, trace):
    report, seconds = record(run, "train_save_evaluate", "torch", trace)
    assert sum(phase["share"] for phase in report["phases"]) == pytest.approx(1)
    for kind, times in seconds.items():
        found = sum(p["end_s"] - p["start_s"] for p in report["phases"] if p["kind"] == kind)
        # The first step is start-up.
        own = sum(times[1:] or times)
        assert found == pytest.approx(own, rel=0.15) if trace == "full" else found <= 1.15 * own


@pytest.mark.parametrize(
    ("name", "package"), [("rollout_and_update", "torch"), ("prefill_and_decode", "transformers")]
)
def test_each_kind_of_step_has_its_own_time(run, name, package):
    report, seconds = record(run, name, package, "full")
    found = {kind["name"]: kind["median_s"] for kind in report["step_kinds"]}
    own = {kind: statistics.median(times) for kind, times in seconds.items()}
    assert found == pytest.approx(own, rel=0.2)
