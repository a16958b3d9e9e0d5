"""Time in which the job was stopped."""

import os
import signal
import time

import pytest
from fake_jobs import MS, job, record, rows_of, running, wait_until

STEPS = "repeat 150 [ kernel gemm 5000 sync sleep 500 ]"
WORK = f"init kernel gemm 5 sync sleep 300000 say ready {STEPS} await go"
STOP_S = 1.5


def state_of(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return stat.read().rpartition(") ")[2][0]


def children_of(pid, name="fake_job"):
    with open(f"/proc/{pid}/task/{pid}/children") as listing:
        children = [int(child) for child in listing.read().split()]
    return [child for child in children if os.readlink(f"/proc/{child}/exe").endswith(name)]


def stop_for_a_while(tmp_path, command, choose, *flags, send=os.kill, stop=signal.SIGSTOP):
    with running(tmp_path, command, *flags) as run:
        target = choose(run.pid)
        send(target, stop)
        wait_until(lambda: state_of(target) == "T")
        time.sleep(STOP_S)
        send(target, signal.SIGCONT)
        time.sleep(0.2)
        (tmp_path / "go").touch()
        assert run.wait() == 0
    return rows_of(tmp_path / "job.gpuwhy")


def assert_one_suspension(rows):
    [suspension] = rows["suspensions"]
    assert suspension["end"] - suspension["start"] > STOP_S / 2 * 1e9
    launches = [call["start"] for call in rows["calls"]]
    # On a busy machine gpuwhy may be late to look, so both ends can be a little off.
    start, end = suspension["start"] + 200 * MS, suspension["end"] - 200 * MS
    assert not [launch for launch in launches if start < launch < end]


@pytest.mark.parametrize("trace", ["auto", "off"])
def test_a_stopped_group_is_one_suspension(tmp_path, trace):
    rows = stop_for_a_while(tmp_path, WORK, lambda run: run, "--trace", trace, send=os.killpg)
    assert_one_suspension(rows)


@pytest.mark.parametrize("trace", ["auto", "off"])
def test_so_is_a_job_that_is_stopped_alone(tmp_path, trace):
    rows = stop_for_a_while(tmp_path, WORK, lambda run: children_of(run)[0], "--trace", trace)
    assert_one_suspension(rows)


def under_a_shell(script):
    return ["sh", "-c", " ".join(job(script)) + "; true"]


def the_shell(run):
    return children_of(run, "sh")[0]


def test_so_is_a_cuda_process_that_is_stopped_under_a_shell(tmp_path):
    rows = stop_for_a_while(tmp_path, under_a_shell(WORK), lambda r: children_of(the_shell(r))[0])
    assert_one_suspension(rows)


def test_a_stopped_shell_is_none_while_its_cuda_process_runs(tmp_path):
    assert stop_for_a_while(tmp_path, under_a_shell(WORK), the_shell)["suspensions"] == []


def test_a_stopped_group_is_none_for_a_worker_in_a_session_of_its_own(tmp_path):
    command = ["sh", "-c", "setsid -w " + " ".join(job(WORK)) + "; true"]
    assert stop_for_a_while(tmp_path, command, lambda run: run, send=os.killpg)["suspensions"] == []


def test_a_stopped_loader_worker_is_none(tmp_path):
    script = f"fork [ await go ] {WORK} wait"
    rows = stop_for_a_while(tmp_path, script, lambda run: children_of(children_of(run)[0])[0])
    assert rows["suspensions"] == []


@pytest.mark.parametrize("trace", ["auto", "off"])
def test_a_stopped_gpuwhy_is_none(tmp_path, trace):
    assert stop_for_a_while(tmp_path, WORK, lambda run: run, "--trace", trace)["suspensions"] == []


def test_a_job_that_sleeps_is_not_suspended(tmp_path):
    assert record(tmp_path, "init kernel a 5 sleep 1000000 kernel a 5 sync")["suspensions"] == []
