"""The report covers all of a job: its processes in turn, its phases and its stops."""

import os
import shlex

import pytest
from fake_jobs import job, record
from product import SOURCE, json_of
from schemas import valid
from test_run_suspensions import STOP_S, stop_for_a_while

RECORDINGS = SOURCE / "tests" / "e2e" / "recordings" / "phases"


def report_in(folder):
    return valid("report", json_of("report", folder / "job.gpuwhy"))


def test_processes_in_sequence_are_phases_and_no_ranks(tmp_path):
    busy = shlex.join(job("init repeat 100 [ kernel gemm 10000 ] sync"))
    idle = shlex.join(job("init repeat 100 [ kernel gemm 2000 sync sleep 18000 ]"))
    record(tmp_path, ["sh", "-c", f"{busy}; {idle}; {idle}; {idle}"])
    report = report_in(tmp_path)
    after_startup_s = report["wall_s"] - report["startup_s"]
    assert report["stats"]["gpu_utilization"] == pytest.approx(1.6 / after_startup_s, rel=0.1)
    assert report["ranks"] == []
    assert [phase["steps"] for phase in report["phases"] if phase["steps"]] == pytest.approx(
        [100] * 4, abs=10
    )
    assert report["findings"][0]["id"] == "host-work"


def test_a_suspension_is_one_stall_and_no_finding(tmp_path):
    steps = "repeat 50 [ push step kernel gemm 20000 sync pop ]"
    stop_for_a_while(tmp_path, f"init {steps} say ready {steps}", lambda run: run, send=os.killpg)
    report = report_in(tmp_path)
    [stopped] = [phase for phase in report["phases"] if phase["kind"] == "suspended"]
    assert stopped["end_s"] - stopped["start_s"] > STOP_S / 2
    assert "host-sync" not in [finding["id"] for finding in report["findings"]]


def report_from_card(name):
    """Recordings of tests/gpu/programs/ and examples/ from an H200."""
    report = valid("report", json_of("report", RECORDINGS / f"{name}.gpuwhy"))
    assert abs(report["replay"]["error"]) <= 0.02
    return report


def test_training_a_stall_and_an_evaluation_match_the_jobs_own_clock():
    report = report_from_card("train_save_evaluate")
    phases = [(p["kind"], p["where"].rpartition(":")[2]) for p in report["phases"][1:-1]]
    assert phases == [("training", "34"), ("stall", "45"), ("evaluation", "49")]
    kinds = {kind["name"]: kind for kind in report["step_kinds"]}
    assert kinds["evaluation"]["median_s"] == pytest.approx(0.001236, rel=0.05)
    assert kinds["training"]["where"].endswith(":34")
    assert report["findings"][0]["evidence"].startswith("One stall of 1.50 s")


def test_a_rollout_and_an_update_match_it_too():
    kinds = {kind["name"]: kind for kind in report_from_card("rollout_and_update")["step_kinds"]}
    assert kinds["update"]["median_s"] == pytest.approx(0.01274, rel=0.1)
    assert kinds["rollout"]["count"] / kinds["update"]["count"] == pytest.approx(32, abs=1)


@pytest.mark.parametrize(
    ("name", "finding", "words"),
    [
        ("page_faults", "page-faults", "Migrating"),
        ("constant_upload", "pageable-copy", "same bytes"),
    ],
)
def test_migrations_and_unchanged_uploads_are_named(name, finding, words):
    first = report_from_card(name)["findings"][0]
    assert first["id"] == finding
    assert words in first["evidence"]


def test_two_streams_that_wait_for_each_other_are_replayed():
    assert report_from_card("two_streams")["steps"]["count"] == 300
