"""Signals that come when `run` has only its own work left."""

import contextlib
import os
import select
import signal
import subprocess
import time

import pytest
from fake_jobs import fake_machine, job, rows_of, running, wait_until
from product import GPUWHY

ENDING = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP]


def fill(pipe):
    writer = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"x" * select.PIPE_BUF)
    os.close(writer)


@pytest.fixture
def unread_pipe(tmp_path):
    """The descriptor of a reader of job.gpuwhy."""
    os.mkfifo(tmp_path / "job.gpuwhy")
    reader = os.open(tmp_path / "job.gpuwhy", os.O_RDONLY | os.O_NONBLOCK)
    yield reader
    os.close(reader)


@contextlib.contextmanager
def stuck_in_its_report(folder, script):
    os.mkfifo(folder / "report.json")
    with running(folder, ["sh", "-c", f"echo ready; {script}"], "--report", "report.json") as run:
        while not run.stderr.readline().startswith("Timeline"):
            assert run.poll() is None
        yield run


@pytest.mark.parametrize("number", ENDING)
@pytest.mark.parametrize(("end", "status"), [("exit 0", 0), ("exit 3", 3), ("kill -9 $$", -9)])
def test_an_interrupted_report_keeps_the_jobs_status(tmp_path, number, end, status):
    with stuck_in_its_report(tmp_path, end) as run:
        run.send_signal(number)
        assert run.wait(30) == status
        assert "gpuwhy report job.gpuwhy" in run.stderr.read()
    assert rows_of(tmp_path / "job.gpuwhy")["complete"]


def test_nohup_keeps_a_hangup_from_interrupting_the_report(tmp_path):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with stuck_in_its_report(tmp_path, "true") as run:
            run.send_signal(signal.SIGHUP)
            time.sleep(0.2)
            assert run.poll() is None
            assert '"exit_code": 0' in (tmp_path / "report.json").read_text()
            assert run.wait(30) == 0
    finally:
        signal.signal(signal.SIGHUP, before)


def test_ctrl_z_stops_the_report(tmp_path):
    os.mkfifo(tmp_path / "report.json")
    command = [GPUWHY, "run", "--report", "report.json", "true"]
    options = {"cwd": tmp_path, "env": fake_machine(), "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=os.setpgrp, **options) as run:
        try:
            while not run.stderr.readline().startswith(b"Timeline"):
                assert run.poll() is None
            run.send_signal(signal.SIGTSTP)
            assert os.WIFSTOPPED(os.waitpid(run.pid, os.WUNTRACED)[1])
        finally:
            run.kill()


@pytest.mark.parametrize("number", ENDING)
@pytest.mark.parametrize("is_full_at_first", [True, False])
def test_a_signal_ends_the_job_and_the_wait_for_a_pipe(
    tmp_path, unread_pipe, number, is_full_at_first
):
    if is_full_at_first:
        fill(tmp_path / "job.gpuwhy")
    with running(tmp_path, "init kernel k 5 sync say ready await never") as run:
        fill(tmp_path / "job.gpuwhy")
        run.send_signal(number)
        assert run.wait(30) == -number
        assert "job.gpuwhy is incomplete" in run.stderr.read()


def test_a_signal_ends_the_wait_for_a_pipe_after_the_job(tmp_path, unread_pipe):
    fill(tmp_path / "job.gpuwhy")
    with running(tmp_path, ["sh", "-c", "echo ready; echo $$"]) as run:
        pid = int(run.stdout.readline())
        wait_until(lambda: not os.path.exists(f"/proc/{pid}"))
        time.sleep(1.5)
        assert run.poll() is None
        run.terminate()
        assert run.wait(30) == 0
        assert "job.gpuwhy is incomplete" in run.stderr.read()


def test_a_pipe_that_is_read_gets_the_whole_recording_of_a_terminated_job(tmp_path, unread_pipe):
    with running(tmp_path, job("init kernel k 5 sync say ready await never")) as run:
        run.terminate()
        assert run.wait(30) == -signal.SIGTERM
    (tmp_path / "copy.gpuwhy").write_bytes(os.read(unread_pipe, 1 << 20))
    assert rows_of(tmp_path / "copy.gpuwhy")["complete"]
