"""Jobs that end badly keep their status and get their report."""

import signal

import pytest
from card import kernel

KERNELS = 2500  # Of 1 ms each, back to back.
MOST_LOST = 1200  # The aim is a second; the rest allows for a late flush.


def check_tail(report, record_property, ending):
    lost = max(0, KERNELS - kernel(report, "busy")["count"])
    tail_s = report["trace"]["untraced_tail_s"]
    record_property(ending, f"lost the last {lost} ms of kernels; {tail_s} s marked as untraced")
    assert lost <= MOST_LOST
    # The two kernels in the queue may never have run.
    assert tail_s >= 0.9 * (lost - 2) / 1000
    assert report["stats"]["gpu_utilization"] > 0.9, "the lost tail was taken for idle time"


def test_failing_job_keeps_its_status_and_every_kernel(run, workload):
    job = run(workload, "fail", 500)
    report = job.report(status=7)
    assert (report["exit_code"], kernel(report, "tick")["count"]) == (7, 500)
    assert "GPU Utilization:" in job.stderr


def test_forked_children_neither_suffer_nor_repeat_records(run, start, workload):
    plain, job = start(workload, "fork", 500), run(workload, "fork", 500)
    assert kernel(job.report(), "tick")["count"] == 1000
    assert job.stdout == plain.finish().stdout != ""


def test_job_outlives_a_killed_gpuwhy(run, workload):
    job = run(workload, "resume", 20_000)
    job.wait_until_ready()
    job.process.kill()
    job.process.wait()
    assert job.finish().stdout == "done\n", job.stderr


@pytest.mark.alone
def test_exit_without_handlers_loses_at_most_a_second(run, workload, record_property):
    report = run(workload, "_exit", KERNELS).report(status=3)
    assert report["exit_code"] == 3
    check_tail(report, record_property, "_exit")


@pytest.mark.alone
def test_sigkill_loses_at_most_a_second(run, workload, record_property):
    report = run(workload, "kill", KERNELS).report(status=-signal.SIGKILL)
    assert report["signal"] == signal.SIGKILL
    check_tail(report, record_property, "SIGKILL")


@pytest.mark.alone
def test_ctrl_c_loses_at_most_a_second(run, workload, record_property):
    job = run(workload, "interrupt", KERNELS)
    job.wait_until_ready()
    job.signal_group(signal.SIGINT)  # As a terminal does.
    report = job.report(status=-signal.SIGINT)
    assert report["signal"] == signal.SIGINT
    assert "GPU Utilization:" in job.stderr
    check_tail(report, record_property, "Ctrl-C")
