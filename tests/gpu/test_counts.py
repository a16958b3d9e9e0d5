"""What must be exact, however busy the GPU is."""

import json
from collections import Counter

from card import kernel, nvidia_smi, only_gpu

MIB = 1 << 20


def test_kernel_counts_and_copied_bytes_are_exact(run, workload, record_property):
    report = run(workload, "known", 20_000, flags=["--trace", "full"]).report()
    copied = Counter()
    for copy in report["copies"]:
        copied[copy["kind"], copy["pageable"]] += copy["bytes"]
    record_property("kernels of 20000", only_gpu(report)["kernel_count"])
    record_property("bytes by kind and pageable", dict(copied))
    assert copied == {
        ("host-to-device", True): 10 * 1_000_003,
        ("host-to-device", False): 10 * 8 * MIB,
        ("device-to-device", False): 10 * 4 * MIB,
        ("device-to-host", False): 10 * 2 * MIB,
        ("memset", False): 16 * MIB,
    }
    tick = kernel(report, "tick")
    assert (tick["count"], tick["grid"], tick["block"]) == (20_000, [3, 2, 1], [64, 1, 1])
    assert only_gpu(report)["kernel_count"] == 20_000
    assert report["complete"] and report["trace"]["lost_records"] == 0


def test_busy_idle_and_untraced_time_add_up(run, workload):
    gpu = only_gpu(run(workload, "half", 20).report())
    idle_ns = sum(entry["ns"] for entry in gpu["idle"])
    assert gpu["busy_ns"] + idle_ns + gpu["untraced_ns"] == gpu["span_ns"] > 0


def test_identity_agrees_with_nvidia_smi(run, start, gpuwhy, workload, record_property):
    def identity(gpu):
        return gpu["model"], gpu["uuid"], gpu["bus_id"]

    # nvidia-smi gives the PCI domain eight digits, and Linux four.
    rows = nvidia_smi("gpu=name,uuid,pci.bus_id")
    expected = [(model, uuid, bus.lower().removeprefix("0000")) for model, uuid, bus in rows]
    info = json.loads(start(gpuwhy, "info", "--format", "json").finish().stdout)
    used = identity(only_gpu(run(workload, "known", 10).report()))
    record_property("GPU", " ".join(map(str, used)))
    assert [identity(gpu) for gpu in info["gpus"]] == expected
    assert used in expected


def test_ranges_get_the_work_launched_inside_them(run, workload):
    report = run(workload, "ranges", 30).report()
    assert {entry["name"]: (entry["count"], entry["gpu_ns"]) for entry in report["ranges"]} == {
        "outer": (30, kernel(report, "tick")["total_ns"]),
        'inner "é"': (30, kernel(report, "busy")["total_ns"]),
    }


def test_every_kernel_of_a_graph_is_counted(run, workload, record_property):
    count = kernel(run(workload, "graph", 300).report(), "tick")["count"]
    record_property("graph kernels of 2100", count)
    assert count == 7 * 300


def test_report_on_the_recording_equals_that_of_run(run, start, gpuwhy, workload):
    job = run(workload, "ranges", 100)
    from_run = job.report()
    later = start(gpuwhy, "report", job.folder / "job.gpuwhy", "--format", "json").finish()
    assert from_run["kernels"]
    assert json.loads(later.stdout) == from_run


def test_a_missing_cupti_file_is_refused_before_the_job_starts(run, workload):
    job = run(workload, "hold", 1, flags=["--cupti", "absent.so"]).finish()
    assert (job.status, job.stdout) == (125, "")
    assert "absent.so" in job.stderr
