"""Jobs that end badly keep their status and get their report."""

import signal

import pytest
from card import kernel
from test_streams import dumped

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


def test_programs_that_a_cuda_process_executes_and_spawns_are_traced(run, workload):
    job = run(workload, "exec", 500)
    assert kernel(job.report(), "tick")["count"] == 2000
    assert job.stdout == "child status 7\n" * 2


def test_daemon_runs_on_after_the_report(run, workload):
    daemon = f"until [ -e report.json ]; do sleep 0.2; done | {workload} resume 20000 >said"
    job = run("sh", "-c", f"({daemon}; cat said) & until [ -s said ]; do sleep 0.2; done")
    assert job.report()["exit_code"] == 0
    assert job.stdout == "ready\ndone\n"


def test_job_is_not_held_up_by_a_stalled_gpuwhy(run, workload):
    job = run(workload, "resume", 500_000, flags=["--trace", "full"], limit_s=90)
    job.wait_until_ready()
    job.process.send_signal(signal.SIGSTOP)
    job.process.stdin.close()
    assert job.process.stdout.readline() == "done\n"
    job.process.send_signal(signal.SIGCONT)
    report = job.report()
    whole = kernel(report, "tick")["count"] == 500_001
    assert whole or report["trace"]["lost_records"] or report["trace"]["untraced_tail_s"]


def test_full_disk_leaves_the_job_alone(start, gpuwhy, workload):
    job = start(gpuwhy, "run", "-o", "/dev/full", workload, "resume", 20_000).finish()
    assert (job.status, job.stdout) == (0, "ready\ndone\n")
    assert "No space left" in job.stderr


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
def test_sigkill_between_windows_loses_no_launch_and_no_allocation(run, workload):
    job = run(workload, "vanish", 10_000, flags=["--overhead", "0.01"])
    job.report(status=-signal.SIGKILL)
    rows = dumped(next(job.folder.glob("*.gpuwhy")))
    assert len(rows["ops"]) + sum(hole["launches"] for hole in rows["holes"]) == 500_000
    assert rows["memory"][-1]["bytes"] == 512 << 20


@pytest.mark.alone
def test_ctrl_c_loses_at_most_a_second(run, workload, record_property):
    job = run(workload, "interrupt", KERNELS)
    job.wait_until_ready()
    job.signal_group(signal.SIGINT)  # As a terminal does.
    report = job.report(status=-signal.SIGINT)
    assert report["signal"] == signal.SIGINT
    assert "GPU Utilization:" in job.stderr
    check_tail(report, record_property, "Ctrl-C")
