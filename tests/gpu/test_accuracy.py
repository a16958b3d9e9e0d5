"""Figures against CUDA events, NVML and jobs of known shape."""

import time

import pytest
from card import kernel, nvidia_smi, only_gpu

pytestmark = pytest.mark.alone
MIB = 1 << 20


@pytest.mark.parametrize("milliseconds", [1, 5])
def test_kernel_time_is_within_2_percent_of_events(run, workload, record_property, milliseconds):
    job = run(workload, "events", milliseconds)
    traced_ms = kernel(job.report(), "timed")["total_ns"] / 1e6
    events_ms = float(job.stdout)
    record_property(
        f"50 kernels of {milliseconds} ms",
        f"{traced_ms:.3f} ms, events {events_ms:.3f} ms ({traced_ms / events_ms - 1:+.2%})",
    )
    assert traced_ms == pytest.approx(events_ms, rel=0.02)


def test_half_busy_job_reads_50_percent(run, workload, record_property):
    stats = run(workload, "half", 125).report()["stats"]
    record_property("half busy", f"{stats['gpu_utilization']}, NVML {stats['nvml_utilization']}")
    assert stats["gpu_utilization_source"] == "trace"
    assert stats["gpu_utilization"] == pytest.approx(0.5, abs=0.03)


def test_peak_memory_is_within_2_percent_of_nvml(run, workload, record_property):
    job = run(workload, "hold", 2048)
    job.wait_until_ready()
    time.sleep(0.6)
    processes = nvidia_smi("compute-apps=gpu_uuid,used_memory")
    devices = nvidia_smi("gpu=uuid,memory.used")
    gpu = only_gpu(job.report())
    rows = processes if gpu["memory_scope"] == "job" else devices
    nvml_mib = sum(int(used) for uuid, used in rows if uuid == gpu["uuid"])
    peak_mib = gpu["peak_memory_bytes"] / MIB
    record_property(f"peak memory ({gpu['memory_scope']})", f"{peak_mib:.0f} MiB, NVML {nvml_mib}")
    assert nvml_mib >= 2048
    assert peak_mib == pytest.approx(nvml_mib, rel=0.02)
    assert not gpu["shared"]


def test_one_spinning_thread_is_busy_yet_pointed_out(run, workload, record_property):
    report = run(workload, "one-thread", 60).report()
    gpu, findings = only_gpu(report), [finding["id"] for finding in report["findings"]]
    record_property(
        "one thread",
        f"utilization {report['stats']['gpu_utilization']}, NVML {gpu['nvml_utilization']}, "
        f"SMs {gpu['sm_active']}, findings {findings}",
    )
    assert report["stats"]["gpu_utilization"] > 0.97
    assert gpu["nvml_utilization"] > 0.9
    assert findings[:1] == ["small-grid"]
    if float(dict(nvidia_smi("gpu=uuid,compute_cap"))[gpu["uuid"]]) < 9:
        pytest.skip("SM activity needs GPM, which came with Hopper")
    assert gpu["sm_active"] is not None, report["notes"]
    assert 0 < gpu["sm_active"] < 0.02


def test_another_process_on_the_gpu_is_named_and_not_counted(run, start, workload, record_property):
    start(workload, "hold", 4096).wait_until_ready()
    job = run(workload, "hold", 256)
    job.wait_until_ready()
    time.sleep(0.6)
    gpu = only_gpu(job.report())
    record_property(
        "256 MiB beside a neighbour's 4096",
        f"shared {gpu['shared']}, {gpu['memory_scope']} peak {gpu['peak_memory_bytes']} bytes",
    )
    assert gpu["shared"] is True
    assert gpu["kernel_count"] == 20
    assert (gpu["peak_memory_bytes"] < 4096 * MIB) == (gpu["memory_scope"] == "job")


def test_without_usable_cupti_the_job_runs_with_counters(run, workload, scratch, record_property):
    broken = scratch / "libcupti.so"
    broken.write_text("not a library")
    report = run(workload, "half", 75, flags=["--cupti", broken]).report()
    stats = report["stats"]
    record_property("half busy without CUPTI", f"NVML {stats['gpu_utilization']}")
    assert report["kernels"] == []
    assert any("--cupti" in note["text"] for note in report["notes"]), report["notes"]
    assert stats["gpu_utilization_source"] == "nvml"
    assert stats["gpu_utilization"] > 0
    assert only_gpu(report)["peak_memory_bytes"] > 0
