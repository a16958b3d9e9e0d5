"""Switching the tracer, and a long trace."""

import itertools
import json
import os
import re
import subprocess
from concurrent.futures import ProcessPoolExecutor

import pytest
from card import kernel, only_gpu
from conftest import HERE
from test_frameworks import PYTHON, VARIABLES, command_for, is_installed
from test_streams import compiled, dumped

JOB = [PYTHON, HERE / "programs" / "windows.py"]
OPTIONS = {"limit_s": 150, "variables": VARIABLES}


@pytest.fixture(autouse=True)
def needs_torch(scratch):
    if not is_installed("torch"):
        pytest.skip(f"{PYTHON} lacks torch")


def attachments_in(recording):
    """Each attachment of CUPTI skips some thousands of correlation ids."""
    ops = dumped(recording)["ops"]
    ids = sorted((op["process"], op["correlation"]) for op in ops)
    return sum(later - earlier > 8000 for (_, earlier), (_, later) in itertools.pairwise(ids))


@pytest.mark.alone
def test_jobs_survive_detaching(start, restless_run, scratch, record_property):
    """Each job checks its own results. GPUWHY_STRESS_S sets for how long."""
    seconds = int(os.environ.get("GPUWHY_STRESS_S", "18"))
    threads = compiled(scratch, HERE / "programs" / "threads.cu")
    *ranks, _ = command_for("torchrun", HERE / "programs" / "ranks.py")
    commands = {
        **{mode: [*JOB, mode, seconds] for mode in ("train", "capture", "compiled")},
        **{f"4 threads, {i}": [threads, 4, seconds] for i in range(6)},
        "4 threads with graphs": [threads, 4, seconds, "graphs"],
        "graphs": [threads, 1, seconds, "graphs"],
        "late ranks": [*ranks, "turns", 4 * seconds],
    }
    # The ranks count steps, which take longer on a busy host.
    options = {**OPTIONS, "limit_s": 2 * seconds + 60}
    jobs = {
        name: start(*restless_run, "-o", "job.gpuwhy", *command, **options)
        for name, command in commands.items()
    }
    recordings = [job.finish().folder / "job.gpuwhy" for job in jobs.values()]
    with ProcessPoolExecutor() as pool:
        counts = dict(zip(jobs, pool.map(attachments_in, recordings)))
    for name, job in jobs.items():
        record_property(f"status and attachments under {name}", (job.status, counts[name]))
    for name, job in jobs.items():
        assert job.report()["trace"]["lost_records"] == 0, name
    assert min(counts[name] for name in ("train", "4 threads, 0", "graphs")) >= 3 * seconds
    assert counts["late ranks"] >= seconds


@pytest.mark.alone
def test_jobs_that_are_seldom_idle_survive_attempts_to_detach(start, restless_run):
    modes = ("threads", "replay", "capture_beside")
    for job in [start(*restless_run, *JOB, mode, 18, **OPTIONS) for mode in modes]:
        assert job.report()["trace"]["lost_records"] == 0


@pytest.mark.alone
def test_jobs_survive_100000_switches(start, restless_run, record_property):
    run = [*restless_run, "--no-detach", *JOB]
    jobs = {
        mode: start(*run, mode, 18, **OPTIONS) for mode in ("train", "threads", "capture", "replay")
    }
    switches = {}
    for mode, job in jobs.items():
        lost = job.report()["trace"]["lost_records"]
        switches[mode] = int(re.search(r"(\d+) switches", job.stderr)[1])
        record_property(f"switches under {mode}", f"{switches[mode]}, {lost} records lost")
    assert min(switches.values()) >= 1000 and sum(switches.values()) >= 100_000


@pytest.mark.alone
def test_full_loses_nothing_at_the_highest_launch_rate(run, workload, record_property):
    report = run(workload, "known", 1_000_000, flags=["--trace", "full"]).report()
    record_property("kernels a second, traced whole", report["stats"]["throughput"])
    assert (kernel(report, "tick")["count"], report["trace"]["lost_records"]) == (1_000_000, 0)
    assert report["steps"]["count"] == 1_000_000


@pytest.mark.alone
def test_windows_give_a_replayed_graphs_true_kernel_times(run, workload, record_property):
    def ticks(*flags):
        return kernel(run(workload, "graph", 100_000, flags=flags).report(), "tick")

    full, auto = ticks("--trace", "full"), ticks("--overhead", "10")
    record_property("graph kernels, whole and in windows", (full, auto))
    assert auto["count"] < full["count"] == 700_000
    assert auto["estimated_count"] == pytest.approx(700_000, rel=0.01)
    assert auto["estimated_total_ns"] == pytest.approx(full["total_ns"], rel=0.1)


def test_cupti_12_is_switched_too(run, workload, record_property):
    if not (cupti := os.environ.get("GPUWHY_CUPTI_12")):
        pytest.skip("GPUWHY_CUPTI_12 names no libcupti.so.12")
    flags = ["--cupti", cupti, "--overhead", "10"]
    report = run(workload, "known", 1_000_000, flags=flags, limit_s=90).report()
    tick = kernel(report, "tick")
    record_property("CUPTI 12, traced and estimated of 1,000,000", (tick, report["trace"]))
    assert tick["count"] < 900_000 and report["trace"]["lost_records"] == 0
    assert tick["estimated_count"] == pytest.approx(1_000_000, rel=0.02)


@pytest.mark.alone
def test_memory_is_flat_over_30_million_graph_kernels(run, gpuwhy, record_property):
    job = run(*JOB, "soak", 30_000_000, flags=["--trace", "full"], **OPTIONS)
    job.report()  # Of a job this long it is made from a sample, so the file is read instead.
    whole = [gpuwhy, "report", job.folder / "job.gpuwhy", "--format", "json"]
    report = json.loads(subprocess.check_output(whole))
    early, late = ([float(mib) for mib in line.split()] for line in job.stdout.splitlines())
    record_property("host and GPU MiB after 3 and 30 million kernels", (early, late))
    assert only_gpu(report)["kernel_count"] >= 30_000_000
    assert report["trace"]["lost_records"] == 0
    assert late[0] - early[0] < 16 and late[1] - early[1] < 16
