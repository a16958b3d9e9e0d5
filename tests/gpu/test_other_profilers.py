"""Other profilers get what they would without gpuwhy, which says that it stepped aside."""

import gzip
import json
import os
import shutil

import pytest
from test_frameworks import PYTHON, VARIABLES, is_installed
from test_windows import JOB, OPTIONS

JAX_JOB = """
import time, jax
double, halve = jax.jit(lambda x: x * 2), jax.jit(lambda x: x / 2)
values = halve(double(jax.numpy.ones(1 << 20))).block_until_ready()
for folder in ("first", "second"):
    with jax.profiler.trace(folder):
        for _ in range(100):
            double(values).block_until_ready()
for _ in range(100):
    halve(values).block_until_ready()
    time.sleep(0.005)
"""


def note_ids(report):
    return [note["id"] for note in report["notes"]]


def needs(package):
    if not is_installed(package):
        pytest.skip(f"{PYTHON} lacks {package}")


def kernels_in_jax_profiles(job):
    counts = []
    for trace in job.folder.rglob("*.trace.json.gz"):
        events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
        counts.append(sum("kernel_details" in event.get("args", {}) for event in events))
    return counts


@pytest.fixture
def stale_wheel(tmp_path):
    """Options for a job whose environment still has the CUPTI wheel of CUDA 12."""
    if not (cupti := os.environ.get("GPUWHY_CUPTI_12")):
        pytest.skip("GPUWHY_CUPTI_12 names no libcupti.so.12")
    folder = tmp_path / "nvidia" / "cuda_cupti" / "lib"
    folder.mkdir(parents=True)
    (folder / "libcupti.so.12").symlink_to(cupti)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    return {**OPTIONS, "variables": {**VARIABLES, "PYTHONPATH": path}}


@pytest.mark.alone
@pytest.mark.parametrize("launches_before", [10, 30_000])
def test_torch_profiler_gets_its_trace_and_ours_resumes(run, record_property, launches_before):
    needs("torch")
    job = run(*JOB, "profiled", launches_before, **OPTIONS)
    report = job.report()
    profiles = [line.split() for line in job.stdout.splitlines()]
    assert [count for count, _ in profiles] == ["100", "100"], job.stderr
    [ours] = [kernel for kernel in report["kernels"] if "cos_kernel" in kernel["name"]]
    assert ours["count"] >= 99
    assert "other-profiler" in note_ids(report)
    # Both kernels are bound by the same memory traffic, so a wrong clock would show.
    ours_us = ours["total_ns"] / ours["count"] / 1000
    record_property(
        "kernel µs, ours and theirs", (ours_us, [float(us) / 100 for _, us in profiles])
    )
    assert all(0.25 < float(us) / 100 / ours_us < 4 for _, us in profiles)


def test_jax_profiler_gets_its_trace_and_ours_resumes(run, record_property):
    needs("jax")
    job = run(PYTHON, "-c", JAX_JOB, **OPTIONS)
    report = job.report()
    counts = kernels_in_jax_profiles(job)
    ours = sum(kernel["count"] for kernel in report["kernels"])
    record_property("kernels in JAX's two profiles, and in ours", (counts, ours))
    assert counts == [100, 100], job.stderr[-2000:]
    assert 99 <= ours < 110 and "other-profiler" in note_ids(report)


def test_torch_profiler_gets_its_trace_beside_a_stale_cupti(run, stale_wheel):
    needs("torch")
    job = run(*JOB, "profiled", 10, **stale_wheel)
    assert "other-profiler" in note_ids(job.report())
    assert [line.split()[0] for line in job.stdout.splitlines()] == ["100", "100"], job.stderr


def test_jax_profiler_gets_its_trace_beside_a_stale_cupti(run, stale_wheel):
    needs("jax")
    job = run(PYTHON, "-c", JAX_JOB, **stale_wheel)
    assert "other-profiler" in note_ids(job.report())
    assert kernels_in_jax_profiles(job) == [100, 100], job.stderr[-2000:]


@pytest.mark.parametrize("outermost", ["nsys", "gpuwhy"])
def test_steps_aside_for_nsight_systems(start, gpuwhy, workload, outermost):
    if not shutil.which("nsys"):
        pytest.skip("nsys is not on the PATH")
    theirs = ["nsys", "profile", "-t", "cuda,nvtx", "-o", "theirs"]
    ours = [gpuwhy, "run", "--report", "report.json", "--"]
    tools, note = (theirs + ours, "cuda-injection-kept")
    if outermost == "gpuwhy":
        tools, note = (ours + theirs, "tracer-bypassed")
    job = start(*tools, workload, "half", 100, limit_s=90)
    report = job.report()
    assert list(job.folder.glob("theirs.*"))
    assert note in note_ids(report) and report["kernels"] == []
