"""Tracing in windows, and beside a profiler of the job's own."""

import re

import pytest
from fake_jobs import (
    MS,
    names,
    record,
    record_restlessly,
    running,
    untraced_launches,
)
from product import gpuwhy, json_of
from schemas import valid

STEP = "kernel load 1 repeat 47 [ kernel layer 1 ] upload 64 kernel update 1 sync"
STEP_LAUNCHES = 50


def report_in(folder):
    return valid("report", json_of("report", folder / "job.gpuwhy"))


def test_the_first_20000_operations_are_traced_whole(tmp_path):
    run = record(tmp_path, f"init repeat 400 [ {STEP} ]", "--overhead", "0.01")
    assert len(run["ops"]) == 20_000
    assert untraced_launches(run) == 0


def test_full_traces_everything(tmp_path):
    run = record(tmp_path, f"init repeat 800 [ {STEP} ]", "--trace", "full")
    assert (len(run["ops"]), run["holes"]) == (40_000, [])
    assert report_in(tmp_path)["trace"]["windows"] is None


def test_a_busy_job_is_traced_in_windows_and_its_totals_are_estimated(tmp_path):
    flags = ["--overhead", 4, "--no-detach"]
    run = record(tmp_path, f"init repeat 4000 [ push step {STEP} pop sleep 500 ]", *flags)
    assert len(run["ops"]) + untraced_launches(run) == 4000 * STEP_LAUNCHES
    assert {hole["reason"] for hole in run["holes"]} == {"switched_off"}
    assert len(run["ranges"]) < 2000
    report = report_in(tmp_path)
    assert report["complete"] and report["trace"]["estimated"]
    assert report["trace"]["lost_records"] == report["trace"]["untraced_tail_s"] == 0
    assert report["trace"]["windows"]["count"] >= 3
    assert report["trace"]["windows"]["estimated_steps"] == pytest.approx(4000, rel=0.01)
    layer = next(kernel for kernel in report["kernels"] if kernel["name"] == "layer")
    assert layer["count"] == names(run["ops"])["layer"] < 2000 * 47
    assert layer["estimated_count"] == pytest.approx(4000 * 47, rel=0.01)
    assert re.search(r"layer .* ~18\d,\d{3}\n", run["stderr"])
    assert "The trace covers" in " ".join(run["stderr"].split())


def test_graph_replay_keeps_its_kernel_table(tmp_path):
    record(tmp_path, "init repeat 1500 [ graph node 200 5 sync ]")
    [node] = report_in(tmp_path)["kernels"]
    assert node["count"] < 150_000
    assert node["estimated_count"] == pytest.approx(300_000, rel=0.01)


# Without a sync the GPU is never idle again, so a CUPTI that had left by chance would stay away.
@pytest.mark.parametrize(("sync", "flags"), [("sync", []), ("sleep 100", ["--no-detach"])])
def test_untraced_graph_launches_lend_no_end_time_to_traced_ones(tmp_path, sync, flags):
    step = f"graph forward 100 3 kernel between 50 graph backward 100 7 {sync}"
    # Windows fall by the wall clock, so the launches must go on for two of their periods of 1.07 s.
    run = record(tmp_path, f"init repeat 4000 [ {step} ] sync", "--overhead", 10, *flags)
    lengths = {(op["name"], op["end"] - op["start"]) for op in run["ops"]}
    assert {(name, round(ns, -3)) for name, ns in lengths} == {
        ("forward", 3000),
        ("between", 50_000),
        ("backward", 7000),
    }
    report = report_in(tmp_path)
    assert report["trace"]["lost_records"] == 0 and report["trace"]["windows"]["count"] > 1
    totals = {kernel["name"]: kernel["estimated_total_ns"] / MS for kernel in report["kernels"]}
    assert totals == pytest.approx({"forward": 1200, "between": 200, "backward": 2800}, rel=0.02)


BUSY = f"init repeat 1000 [ {STEP} ] sleep 300000"


def test_an_early_cupti_12_is_switched_too(tmp_path):
    run = record(tmp_path, BUSY, FAKE_CUDA_VERSION=12040)
    assert "libcupti.so.12" in run["processes"][0]["cupti"]
    assert 20_000 <= len(run["ops"]) == 50_000 - untraced_launches(run) < 50_000
    assert list(run["notes"]) == ["stays-attached"]


def test_a_job_killed_between_windows_keeps_its_count(tmp_path):
    run = record(tmp_path, f"{BUSY} sleep 700000 raise 9", status=-9)
    assert len(run["ops"]) + untraced_launches(run) == 50_000
    assert report_in(tmp_path)["trace"]["windows"]["estimated_steps"] == pytest.approx(1000, abs=5)


def test_children_made_between_windows_start_afresh(tmp_path):
    child = "init repeat 10 [ push own kernel child 1 pop ] sync"
    run = record(tmp_path, f"{BUSY} fork [ push a pop ] fork [ exec [ {child} ] ] wait")
    assert (names(run["ops"])["child"], names(run["ranges"])["own"]) == (10, 10)


def test_a_busy_job_outlives_a_killed_run(tmp_path):
    script = f"init say ready await go {BUSY} repeat 1000 [ {STEP} ] say done"
    with running(tmp_path, script) as run:
        run.kill()
        (tmp_path / "go").touch()
        assert run.stdout.readline() == "done\n"


def test_never_switches_under_a_launching_thread(tmp_path):
    step = "kernel a 1 graph g 1 1 memset 8 kernel b 1 sleep 100"
    run = record_restlessly(tmp_path, f"init threads 4 [ repeat 1500 [ {step} ] ] sync")
    assert int(re.search(r"(\d+) switches", run["stderr"])[1]) > 10
    assert len(run["ops"]) + untraced_launches(run) == 4 * 1500 * 4
    report_in(tmp_path)


THEIRS = "repeat 7 [ kernel theirs 5 ] sync"


@pytest.mark.parametrize(
    ("profile", "kernels"),
    [
        ("", 0),
        (f"{THEIRS} profiler flush", 7),
        (f"{THEIRS} profiler disable profiler flush", 7),
        (f"profiler disable repeat 3 [ kernel k 5 sleep 1000 ] profiler enable {THEIRS}", 7),
    ],
    ids=["no-work", "flushed-before", "flushed-after", "paused"],
)
def test_tracing_resumes_after_a_profiler_that_has_its_buffers_back(tmp_path, profile, kernels):
    ours = "repeat 20 [ kernel after 100 sleep 1000 ] sync"
    start = "load libprofiler.so init kernel k 5 sync"
    run = record(tmp_path, f"{start} profiler start {profile} profiler stop {ours}")
    assert run["stdout"].startswith(f"{kernels} kernels")
    assert names(run["ops"])["theirs"] == 0 and names(run["ops"])["after"] >= 18


@pytest.mark.parametrize(("before", "end"), [(10, "stop"), (30_000, "stop"), (10, "finalize")])
@pytest.mark.parametrize("loading", ["load libprofiler.so init", "init load libprofiler.so"])
def test_the_jobs_own_profiler_gets_its_whole_trace_and_ours_resumes(
    tmp_path, before, end, loading
):
    profile = f"profiler start repeat 70 [ kernel theirs 100 sleep 3000 ] sync profiler {end}"
    ours = "repeat 20 [ kernel after 100 sleep 10000 ] sync"
    start = f"{loading} repeat {before} [ kernel k 1 ] sync"
    run = record(tmp_path, f"{start} repeat 2 [ {profile} {ours} ]")
    assert run["stdout"] == "70 kernels, 140 callbacks\n" * 2
    assert names(run["ops"])["theirs"] == 0 and names(run["ops"])["after"] >= 36
    assert len(run["ops"]) + untraced_launches(run) == before + 180
    assert len({call["thread"] for call in run["calls"]}) == 1
    assert sum(h["launches"] for h in run["holes"] if h["reason"] == "other_profiler") >= 140
    report = report_in(tmp_path)
    assert report["trace"]["lost_records"] == 0
    assert "other-profiler" in [note["id"] for note in report["notes"]]


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--overhead", "0"], "from 0.01 to 100"),
        (["--overhead", "nan"], "from 0.01 to 100"),
        (["--overhead", "101"], "from 0.01 to 100"),
        (["--overhead", "2", "--trace", "full"], "no meaning with --trace full"),
    ],
)
def test_a_budget_that_makes_no_sense_is_refused(tmp_path, flags, cause):
    result = gpuwhy("run", *flags, "true", cwd=tmp_path)
    assert result.returncode == 125 and cause in result.stderr
    assert list(tmp_path.iterdir()) == []
