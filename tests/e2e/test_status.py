"""`gpuwhy status`, the findings in `top`, and `run --max-size`."""

import json
import os
import re
import signal
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from fake_jobs import fake_machine, job, record, rows_of, running, wait_until
from product import gpuwhy, json_of

STEP = "[ kernel forward 1000 kernel backward 1000 sync sleep 8000 ]"
WAITING_JOB = f"init repeat 30 {STEP} say ready repeat 100000 {STEP}"
BUSY_STEP = "[ kernel load 2 repeat 49 [ kernel layer 2 ] sync sleep 400 ]"
NOBODY = 65534


@pytest.fixture(autouse=True)
def only_these_jobs(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("GPUWHY_STATUS_SCOPE", str(tmp_path))


def notes_of(report: dict[str, Any]) -> dict[str, str]:
    return {note["id"]: note["text"] for note in report["notes"]}


def job_pid(folder: Path) -> int:
    return int(rows_of(folder / "job.gpuwhy")["processes"][0]["pid"])


def test_it_reports_on_the_only_job_and_on_its_last_seconds(tmp_path: Path) -> None:
    with running(tmp_path, WAITING_JOB) as run:
        wait_until(lambda: "lately" in notes_of(json_of("status")))
        for pid in ((), (run.pid,), (job_pid(tmp_path),)):
            report = json_of("status", *pid)
            assert report["steps"]["mean_s"] >= 0.01
            assert {kernel["name"] for kernel in report["kernels"]} == {"forward", "backward"}
            assert "still-running" in notes_of(report)
        assert re.search(r"In the last .* the GPU was busy \d+%", gpuwhy("status").stdout)


def test_it_says_that_a_job_has_stalled_and_agrees_with_report(tmp_path: Path) -> None:
    with running(tmp_path, f"init repeat 30 {STEP} say ready await never"):
        wait_until(lambda: "stalled" in notes_of(json_of("status")))
        status, report = json_of("status"), json_of("report", tmp_path / "job.gpuwhy")
    assert status["steps"]["count"] == 30
    assert all(status[key] == report[key] for key in ("steps", "kernels", "findings"))


def test_several_jobs_are_listed_and_none_is_an_error(tmp_path: Path) -> None:
    assert "no job of yours" in (none := gpuwhy("status")).stderr and none.returncode == 2
    (tmp_path / "other").mkdir()
    hostile = ["sh", "-c", "echo ready; sleep 60", "\x1b[2J"]
    with running(tmp_path, WAITING_JOB) as one, running(tmp_path / "other", hostile) as other:
        wait_until(lambda: "PID" in gpuwhy("status").stdout)
        listing = gpuwhy("status").stdout
        assert re.search(rf"{one.pid} .*fake_job", listing)
        assert re.search(rf"{other.pid} .*sh -c echo", listing) and "\x1b" not in listing
        for flags in (["--format", "json"], ["--trace-now"]):
            refused = gpuwhy("status", *flags)
            assert refused.returncode == 2 and str(one.pid) in refused.stderr
        assert f"process {os.getpid()} is no job" in gpuwhy("status", os.getpid()).stderr
        assert "no traced process" in gpuwhy("status", other.pid, "--trace-now").stderr


def test_trace_now_opens_a_window(tmp_path: Path) -> None:
    def traced(*flags: str) -> int:
        return sum(kernel["count"] for kernel in json_of("status", *flags)["kernels"])

    # At this budget, windows are minutes apart.
    script = f"init repeat 600 {BUSY_STEP} say ready repeat 1000000 {BUSY_STEP}"
    with running(tmp_path, script, "--overhead", "0.01"):
        time.sleep(0.5)
        for _ in range(2):
            before = traced()
            assert traced("--trace-now") >= before + 6 * 50


def as_nobody(action: Callable[[], bytes]) -> bytes:
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.setuid(NOBODY)
            os.write(writing, action())
        finally:
            os._exit(0)
    os.close(writing)
    os.waitpid(child, 0)
    with open(reading, "rb") as answer:
        return answer.read()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_another_user_gets_no_answer(tmp_path: Path) -> None:
    def ask(name: str) -> bytes:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect("\0" + name)
            try:
                client.send(b"t")
                answer, descriptors, _, _ = socket.recv_fds(client, 32, 1)
            except ConnectionError:
                return b"refused"
        return b"answered" if answer or descriptors else b"refused"

    with running(tmp_path, WAITING_JOB) as run:
        wait_until(lambda: gpuwhy("status").returncode == 0)
        own = rf"@(gpuwhy-status-0-\w+-{run.pid}-\w+)"
        name = re.findall(own, Path("/proc/net/unix").read_text(errors="replace"))[0]
        assert as_nobody(lambda: ask(name)) == b"refused"
        assert ask(name) == b"answered"


def test_a_stopped_run_is_named(tmp_path: Path) -> None:
    with running(tmp_path, WAITING_JOB) as run:
        wait_until(lambda: gpuwhy("status").returncode == 0)
        os.killpg(run.pid, signal.SIGSTOP)
        result = gpuwhy("status")
    assert result.returncode == 2 and f"pid {run.pid} does not answer" in result.stderr


def test_top_shows_the_first_finding_beside_the_job(tmp_path: Path) -> None:
    with running(tmp_path, WAITING_JOB):
        wait_until(lambda: "lately" in notes_of(json_of("status")))
        title, pid = json_of("status")["findings"][0]["title"], job_pid(tmp_path)
        env = fake_machine(FAKE_NVML=f"processes={pid}:7", COLUMNS=400)
        text = gpuwhy("top", "--once", env=env).stdout
    assert "Finding" in text and re.search(rf"{pid} .*{re.escape(title)}", text)


def test_max_size_keeps_the_count_of_launches(tmp_path: Path) -> None:
    script = f"init repeat 8000 {BUSY_STEP}"
    rows = record(tmp_path, script, "--trace", "full", "--max-size", "1M")
    assert [path.name for path in tmp_path.iterdir()] == ["job.gpuwhy"]
    assert (tmp_path / "job.gpuwhy").stat().st_size <= 1 << 20
    report = json_of("report", tmp_path / "job.gpuwhy")
    assert report["complete"] and "--max-size" in notes_of(report)["thinned"]
    assert len(rows["ops"]) < 400_000
    assert len(rows["ops"]) + sum(hole["launches"] for hole in rows["holes"]) == 400_000


def test_a_kill_during_thinning_leaves_a_file_that_opens(tmp_path: Path) -> None:
    script = f"init say ready repeat 1000000 {BUSY_STEP}"
    with running(tmp_path, script, "--trace", "full", "--max-size", "1MiB") as run:
        deadline = time.monotonic() + 60
        while not list(tmp_path.glob(".gpuwhy-thinning-*")):
            assert time.monotonic() < deadline
        os.killpg(run.pid, signal.SIGKILL)
    result = gpuwhy("report", tmp_path, "--format", "json")
    report = json.loads(result.stdout)
    assert report["steps"]["count"] > 100 and len(report["gpus"]) == 1
    assert "damaged-recording" not in notes_of(report)


@pytest.mark.parametrize("size", ["", "100", "-5M", "1.2.3G", "5 apples", "nan", "1e99G"])
def test_a_bad_size_stops_the_run_before_the_job(tmp_path: Path, size: str) -> None:
    result = gpuwhy("run", f"--max-size={size}", "--", *job("touch ran"), cwd=tmp_path)
    assert result.returncode == 125 and "--max-size" in result.stderr
    assert not list(tmp_path.iterdir())


def test_max_size_needs_a_regular_file(tmp_path: Path) -> None:
    result = gpuwhy("run", "--max-size=1.5GB", "-o", "/dev/null", "true", cwd=tmp_path)
    assert result.returncode == 125 and "needs a regular file" in result.stderr
