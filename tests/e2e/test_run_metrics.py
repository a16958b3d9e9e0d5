"""`gpuwhy run --metrics-port`."""

import socket

import pytest
from fake_jobs import fake_machine, job
from product import gpuwhy
from serve_support import served_job

STEPS = "init repeat 300 [ kernel forward 1000 kernel backward 1000 sync sleep 8000 ]"


def test_it_serves_throughput_and_idle_causes_and_shows_a_stall(tmp_path):
    flags = ("--items-per-step", "32", "--item-name", "images")
    with served_job(tmp_path, f"{STEPS} await never", *flags) as endpoint:
        page = endpoint.page_when(
            lambda now: now.value("gpuwhy_job_step_seconds") and now.value("nv_gpu_utilization")
        )
        step_s = page.value("gpuwhy_job_step_seconds")
        assert step_s >= 0.008
        if not page.value("gpuwhy_job_stalled_seconds"):
            throughput = page.value("gpuwhy_job_throughput", unit="images/s")
            assert throughput == pytest.approx(32 / step_s, rel=1e-3)
        idle = {one["cause"]: share for one, share in page.series("gpuwhy_job_gpu_idle_ratio")}
        busy = page.value("gpuwhy_job_gpu_busy_ratio")
        assert sum(idle.values()) + busy == pytest.approx(1, abs=1e-4)
        assert max(idle, key=idle.get) == "host-work" and 0 < busy < 0.3

        page = endpoint.page_when(lambda now: now.value("gpuwhy_job_stalled_seconds") > 1)
        at_full_speed = 32 / page.value("gpuwhy_job_step_seconds")
        assert page.value("gpuwhy_job_throughput") < 0.97 * at_full_speed
    assert "Throughput:" in (tmp_path / "stderr").read_text()


def test_a_job_traced_in_windows_is_not_taken_for_stalled_all_along(tmp_path):
    steps = "repeat 6000 [ kernel load 2 repeat 49 [ kernel layer 2 ] sync sleep 400 ]"
    with served_job(tmp_path, f"init {steps} await never") as endpoint:
        page = endpoint.page_when(lambda now: now.value("gpuwhy_job_stalled_seconds"))
    stalled = page.value("gpuwhy_job_stalled_seconds") / page.value("gpuwhy_job_window_seconds")
    unknown = page.value("gpuwhy_job_gpu_idle_ratio", cause="unknown")
    assert unknown == pytest.approx(stalled, abs=0.15)
    assert page.value("gpuwhy_job_gpu_idle_ratio", cause="tracer") == 0


def test_without_a_trace_it_serves_only_the_machine(tmp_path):
    with served_job(tmp_path, "init await never", "--trace", "off") as endpoint:
        assert not endpoint.page_with("nv_gpu_utilization").names("gpuwhy_job")


def test_the_job_inherits_no_descriptor_and_keeps_its_status(tmp_path):
    def descriptors(*flags):
        command = ("sh", "-c", "ls /proc/self/fd; exit 7")
        result = gpuwhy("run", *flags, *command, cwd=tmp_path, env=fake_machine())
        assert result.returncode == 7
        return result.stdout

    assert descriptors("--metrics-port", 0) == descriptors()


def test_a_port_in_use_stops_the_run_before_the_job(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = ("--metrics-port", taken.getsockname()[1])
        result = gpuwhy("run", *flags, *job("touch ran"), cwd=tmp_path, env=fake_machine())
    assert result.returncode == 125 and "cannot listen" in result.stderr
    assert not list(tmp_path.iterdir())
