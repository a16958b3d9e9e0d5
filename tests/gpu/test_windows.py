"""Switching the tracer, sharing CUPTI with torch.profiler, and a long trace."""

import re
import shutil

import pytest
from card import only_gpu
from conftest import HERE, PREFIX
from test_frameworks import PYTHON, VARIABLES, is_installed

JOB = [PYTHON, HERE / "programs" / "windows.py"]
OPTIONS = {"limit_s": 150, "variables": VARIABLES}


@pytest.fixture(autouse=True)
def needs_torch(scratch):
    if not is_installed("torch"):
        pytest.skip(f"{PYTHON} lacks torch")


@pytest.mark.alone
def test_jobs_survive_100000_switches(start, gpuwhy, tmp_path, record_property):
    restless = PREFIX / "tests" / "tracer" / "librestless_tracer.so"
    if not restless.exists():
        pytest.skip(f"{restless} is not built")
    shutil.copytree(gpuwhy.parents[1], tmp_path, dirs_exist_ok=True)
    shutil.copy(restless, tmp_path / "lib" / "gpuwhy" / "libgpuwhy_tracer.so")
    run = [tmp_path / "bin" / "gpuwhy", "run", "--report", "report.json", *JOB]
    jobs = {
        mode: start(*run, mode, 18, **OPTIONS) for mode in ("train", "threads", "capture", "replay")
    }
    switches = {}
    for mode, job in jobs.items():
        lost = job.report()["trace"]["lost_records"]
        switches[mode] = int(re.search(r"(\d+) switches", job.stderr)[1])
        record_property(f"switches under {mode}", f"{switches[mode]}, {lost} records lost")
    assert min(switches.values()) >= 1000 and sum(switches.values()) >= 100_000


@pytest.mark.parametrize("launches_before", [10, 30_000])
def test_torch_profiler_gets_its_trace_and_ours_resumes(run, record_property, launches_before):
    job = run(*JOB, "profiled", launches_before, **OPTIONS)
    report = job.report()
    profiles = [line.split() for line in job.stdout.splitlines()]
    assert [count for count, _ in profiles] == ["100", "100"], job.stderr
    [ours] = [kernel for kernel in report["kernels"] if "cos_kernel" in kernel["name"]]
    assert ours["count"] >= 99
    assert "other-profiler" in [note["id"] for note in report["notes"]]
    # Both kernels are bound by the same memory traffic, so a wrong clock would show.
    ours_us = ours["total_ns"] / ours["count"] / 1000
    record_property(
        "kernel µs, ours and theirs", (ours_us, [float(us) / 100 for _, us in profiles])
    )
    assert all(0.25 < float(us) / 100 / ours_us < 4 for _, us in profiles)


@pytest.mark.alone
def test_memory_is_flat_over_30_million_graph_kernels(run, record_property):
    job = run(*JOB, "soak", 30_000_000, flags=["--trace", "full"], **OPTIONS)
    report = job.report()
    early, late = ([float(mib) for mib in line.split()] for line in job.stdout.splitlines())
    record_property("host and GPU MiB after 3 and 30 million kernels", (early, late))
    assert only_gpu(report)["kernel_count"] >= 30_000_000
    assert report["trace"]["lost_records"] == 0
    assert late[0] - early[0] < 16 and late[1] - early[1] < 16
