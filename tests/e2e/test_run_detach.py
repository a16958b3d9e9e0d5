"""Detaching CUPTI. The fake CUPTI aborts the job if it is finalized or used at a wrong moment."""

import pytest
from fake_jobs import names, record, record_restlessly, untraced_launches
from product import json_of
from schemas import valid
from test_lines import run_python

STEP = "kernel load 1 repeat 47 [ kernel layer 1 ] upload 64 kernel update 1 sync"
DETACHED = f"init repeat 600 [ {STEP} ]"
# The tracer's first flush is then over.
START = "init sleep 120000"
# CUPTI stays away for at least 30 ms.
REST = "sleep 31000"
FLAGS = ("--overhead", "0.01")


@pytest.fixture(autouse=True)
def cupti_tells(monkeypatch):
    monkeypatch.setenv("FAKE_CUPTI_TELLS", "1")


def detaches(run):
    return run["stdout"].count("finalized")


def report_in(folder):
    return valid("report", json_of("report", folder / "job.gpuwhy"))


def test_windows_give_the_same_totals(tmp_path):
    script = f"init repeat 5000 [ {STEP} sleep 200 ]"
    run = record(tmp_path, script, "--overhead", 35)
    assert detaches(run) >= 3 and run["notes"] == {}
    assert len(run["ops"]) + untraced_launches(run) == 5000 * 50
    ids = [op["correlation"] for op in sorted(run["ops"], key=lambda op: op["start"])]
    assert ids == sorted(set(ids))
    assert set(ids) <= {call["correlation"] for call in run["calls"]}
    report = report_in(tmp_path)
    assert report["complete"] and report["trace"]["lost_records"] == 0
    assert report["trace"]["windows"]["estimated_steps"] == pytest.approx(5000, rel=0.01)
    counts = {kernel["name"]: kernel["estimated_count"] for kernel in report["kernels"]}
    assert counts == pytest.approx({"load": 5000, "layer": 47 * 5000, "update": 5000}, rel=0.01)


@pytest.mark.parametrize(
    "step",
    [
        "kernel a 1 sleep 20",
        "kernel a 300 sync",
        "driver-kernel a 1 memset 8 stream-sync",
        "graph g 20 10 sync",
        "stream 1 kernel a 200 stream 2 kernel b 1 stream-sync sync",
        "host-function 300 sync kernel a 1",
        "stream 2 capture [ repeat 3 [ kernel captured 1 ] ] stream 0 kernel a 1 sync",
        "buffer b pinned 2000000 kernel a 1 fetch b sync send b sync",
    ],
)
def test_detaches_whenever_the_gpu_falls_idle(tmp_path, step):
    run = record_restlessly(tmp_path, f"{START} repeat 30 [ repeat 10 [ {step} ] {REST} ] sync")
    assert detaches(run) >= 20
    assert not any("?" in op["name"] for op in run["ops"])
    assert report_in(tmp_path)["trace"]["lost_records"] == 0


def test_counts_every_launch_of_four_threads(tmp_path):
    step = "kernel a 1 driver-kernel b 1 memset 8 upload 64 sleep 100"
    script = f"init threads 4 [ repeat 3000 [ {step} ] ] sync"
    run = record_restlessly(tmp_path, script)
    assert detaches(run) >= 10
    assert len(run["ops"]) + untraced_launches(run) == 4 * 3000 * 4
    assert report_in(tmp_path)["trace"]["lost_records"] == 0


@pytest.mark.parametrize("work", ["kernel endless", "host-function"])
def test_never_waits_for_work_on_another_stream(tmp_path, work):
    steps = "repeat 200 [ kernel a 1 stream-sync ]"
    script = f"{START} {steps} say begun stream 2 {work} 3000000 stream 0 {steps} say ended"
    run = record_restlessly(tmp_path, script)
    before, during = run["stdout"].split("begun")
    assert "finalized" in before and "finalized" not in during


def test_attaches_only_while_nothing_is_in_flight(tmp_path):
    """The long kernel stands for a collective, whose stream the job never waits for."""
    step = f"stream 2 kernel collective 2000 stream 0 kernel a 1 stream-sync {REST} kernel b 1"
    run = record_restlessly(tmp_path, f"{START} repeat 40 [ {step} ]")
    assert detaches(run) >= 5


def test_stays_once_a_graph_has_run_with_records_off(tmp_path):
    # The first kernel keeps the GPU busy even if the host is held up.
    never_idle = "init kernel first 500000 repeat 400 [ graph g 10 100 ]"
    script = f"{never_idle} sync repeat 100 [ graph g 10 1 sync ]"
    run = record_restlessly(tmp_path, script)
    assert detaches(run) == 0 and untraced_launches(run) > 0
    assert run["notes"] == {}


def test_keeps_allocations_and_settings_without_cupti(tmp_path):
    script = f"init keep 100 repeat 600 [ {STEP} ] keep 200 allocate 4096 window 8 1 texture 64"
    run = record(tmp_path, script, *FLAGS)
    assert detaches(run) >= 1
    rows = [(row["bytes"], row["released"]) for row in run["memory"]]
    assert rows == [(100 << 20, False), (200 << 20, False), (4096, False), (4096, True)]
    report = report_in(tmp_path)
    assert (len(report["l2_windows"]), len(report["views"])) == (1, 1)


@pytest.mark.parametrize(("death", "status"), [("_exit 0", 0), ("raise 9", -9)])
def test_the_last_moments_between_windows_outlast_the_process(tmp_path, death, status):
    # The pause must have a row, and the kernel that ends a step must be known.
    settled = f"{DETACHED} repeat 100 [ {STEP} sleep 4000 ]"
    unsynchronized = "kernel load 1 repeat 48 [ kernel layer 1 ] kernel update 1"
    last = f"keep 200 window 8 1 texture 64 repeat 20 [ {STEP} ] repeat 5 [ {unsynchronized} ]"
    run = record(tmp_path, f"{settled} {last} {death}", *FLAGS, status=status)
    assert len(run["ops"]) + untraced_launches(run) == 725 * 50
    assert [row["bytes"] for row in run["memory"]] == [200 << 20]
    assert (
        run["logged_steps"]
        and max(row["end"] for row in run["logged_steps"]) > (run["memory"][0]["start"])
    )
    report = report_in(tmp_path)
    assert (len(report["l2_windows"]), len(report["views"])) == (1, 1)


@pytest.mark.parametrize(
    ("ending", "kind", "words"),
    [
        ("kernel bad_fault700 50000 sync", "gpu-fault", "bad_fault700"),
        ("keep 50000 keep 40000", "out-of-memory", "asked for 39.1 GiB"),
    ],
)
def test_explains_a_failure_without_cupti(tmp_path, ending, kind, words):
    run = record(tmp_path, f"{DETACHED} {ending} exit 1", *FLAGS, status=1)
    assert detaches(run) >= 1 and "bad_fault700" not in names(run["ops"])
    failure = report_in(tmp_path)["failure"]
    assert failure["kind"] == kind and words in str(failure)


@pytest.mark.parametrize(
    ("wait", "listed"),
    [
        ("sync", set()),
        ("stream-sync", set()),
        ("record 1 event-sync 1", set()),
        ("record 1 stream 2 stream-wait 1 stream-sync", set()),
        ("stream 2 stream-sync", {"early"}),
        ("record 1 kernel late 1 event-sync 1", {"late"}),
    ],
)
def test_a_wait_between_windows_vouches_for_what_it_covers(tmp_path, wait, listed):
    step = f"sync stream 1 kernel early 1 {wait}"
    script = f"{DETACHED} repeat 20 [ {step} ] stream 3 kernel bad_fault700 50000 sync exit 1"
    record(tmp_path, script, *FLAGS, status=1)
    kernels = report_in(tmp_path)["failure"]["kernels"]
    assert {kernel["name"] for kernel in kernels} == {"bad_fault700", *listed}


def test_counts_the_graphs_of_many_threads_between_windows(tmp_path):
    steps = "repeat 300 [ graph g 1 1 stream-sync ]"
    run = record(tmp_path, f"{DETACHED} threads 20 [ {steps} ] sync", *FLAGS)
    assert detaches(run) >= 1
    assert len(run["ops"]) + untraced_launches(run) == 600 * 50 + 20 * 300


def test_a_fault_lists_what_another_thread_launched_during_the_wait(tmp_path):
    script = """
        import gpu, threading, time
        for _ in range(600):
            for _ in range(50): gpu.launch(b"layer", 1)
            gpu.read_back()
        def other():
            for _ in range(20): gpu.launch(b"late", 1)
            gpu.read_back()
            began = time.monotonic()
            ready.set()
            time.sleep(0.25)
            gpu.launch(b"late", 1)
            print(time.monotonic() - began)
        ready = threading.Event()
        threading.Thread(target=other).start()
        ready.wait()
        gpu.launch(b"bad_fault700", 290_000)
        gpu.read_back()
        raise SystemExit(1)
    """
    rows, report = run_python(tmp_path, script, flags=FLAGS, status=1)
    if float(rows["stdout"].replace("finalized", "")) >= 0.29:
        pytest.skip("the machine was too busy to launch before the fault")
    assert {kernel["name"] for kernel in report["failure"]["kernels"]} == {"bad_fault700", "late"}


@pytest.mark.parametrize("name", ["known", "new"])
def test_a_wait_does_not_cover_a_launch_that_another_thread_is_still_in(tmp_path, name):
    script = f"""
        import ctypes, gpu, os, threading, time
        cuda = ctypes.CDLL("libcuda.so.1")
        for _ in range(600):
            for _ in range(50): gpu.launch(b"layer", 1)
            cuda.fake_cuda_synchronize()
        def other():
            cuda.fake_cuda_set_stream(2)
            for _ in range(20): gpu.launch(b"known", 1)
            cuda.fake_cuda_synchronize()
            cuda.fake_cuda_delay_next_launch(20_000)
            began.append(time.monotonic())
            ready.set()
            gpu.launch(b"{name}", 500_000)
        ready, began = threading.Event(), []
        (thread := threading.Thread(target=other)).start()
        ready.wait()
        time.sleep(0.002)
        cuda.fake_cuda_set_stream(2)
        cuda.fake_cuda_record_event(1)
        print(time.monotonic() - began[0], flush=True)
        thread.join()
        cuda.fake_cuda_set_stream(0)
        cuda.fake_cuda_synchronize_event(1)
        gpu.launch(b"bad_fault700", 1000)
        cuda.fake_cuda_synchronize_stream()
        os._exit(1)
    """
    rows, report = run_python(tmp_path, script, flags=FLAGS, status=1)
    if float(rows["stdout"].replace("finalized", "")) >= 0.02:
        pytest.skip("the machine was too busy to record the event during the launch")
    assert {kernel["name"] for kernel in report["failure"]["kernels"]} == {"bad_fault700", name}


def test_the_jobs_own_profiler_gets_cupti_back(tmp_path):
    theirs = "profiler start repeat 7 [ kernel theirs 5 ] sync profiler stop"
    script = f"load libprofiler.so {DETACHED} {theirs} repeat 600 [ {STEP} ]"
    before, after = record(tmp_path, script, *FLAGS)["stdout"].split("7 kernels")
    assert "finalized" in before and "finalized" not in after


def test_a_child_of_a_detached_job_starts_afresh(tmp_path):
    child = "init repeat 10 [ kernel child 1 ] sync"
    run = record(
        tmp_path, f"{DETACHED} fork [ stack-limit ] fork [ exec [ {child} ] ] wait", *FLAGS
    )
    assert names(run["ops"])["child"] == 10


def test_an_early_cupti_stays_and_says_so(tmp_path):
    run = record(tmp_path, DETACHED, *FLAGS, FAKE_CUDA_VERSION=12040)
    assert detaches(run) == 0 and len(run["ops"]) + untraced_launches(run) == 30_000
    assert "before 12.8" in run["notes"]["stays-attached"]


def test_leaves_a_full_gpu_its_last_memory(tmp_path):
    steps = "repeat 1000 [ kernel {} 1 sync sleep 100 ]"
    script = f"{START} {steps.format('roomy')} keep 81900 {steps.format('full')}"
    traced = names(record_restlessly(tmp_path, script)["ops"])
    # A window may be open as the memory fills.
    assert traced["roomy"] > 8 >= traced["full"]


def test_stays_on_request(tmp_path):
    run = record(tmp_path, DETACHED, "--no-detach", *FLAGS)
    assert detaches(run) == 0 and untraced_launches(run) > 0 and run["notes"] == {}
