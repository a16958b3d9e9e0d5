"""`gpuwhy run` as a wrapper: the job and its parent notice nothing, and files go where asked."""

import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from fake_jobs import fake_machine, job, record, rows_of, running, wait_until
from product import GPUWHY, gpuwhy, json_of

STEPS = "init repeat 30 [ push step kernel a 1000 kernel b 1000 sync pop ]"

COUNT_SIGNALS = """
import signal, sys
wanted = int(sys.argv[1])
signal.pthread_sigmask(signal.SIG_BLOCK, [wanted])
print("ready", flush=True)
signal.sigwait([wanted])
print("twice" if signal.sigtimedwait([wanted], 0.2) else "once")
"""


@pytest.fixture
def run(tmp_path):
    def start(*arguments, variables=None, **options):
        return gpuwhy(
            "run", *arguments, cwd=tmp_path, env=fake_machine(**variables or {}), **options
        )

    return start


def test_leaves_the_standard_streams_and_the_status_to_the_job(run):
    result = run("sh", "-c", "cat; echo own >&2; exit 42", input="hello\n")
    assert (result.returncode, result.stdout) == (42, "hello\n")
    assert result.stderr.startswith("own\n") and "Saved sh-" in result.stderr


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_passes_arguments_as_they_are(run, separator):
    words = ["-o", "x", "--help", "[1,2]", "", "a b", "--", "report", "run", "--trace=off", "++"]
    assert run(*separator, "printf", "%s\\n", *words).stdout.splitlines() == words


def test_the_job_inherits_descriptors_and_signal_settings_and_nothing_else(tmp_path):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    def output(*command):
        options = {"cwd": tmp_path, "env": fake_machine(), "preexec_fn": prepare}
        return subprocess.run(command, capture_output=True, check=True, **options).stdout

    for command in [["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"]]:
        assert output(GPUWHY, "run", *command) == output(*command)


def test_the_job_has_the_terminal_and_gets_its_ctrl_c(tmp_path):
    script = "trap 'exit 7' INT; read word </dev/tty; echo got-$word; while :; do sleep .05; done"
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        command = ["gpuwhy", "run", "-o", tmp_path / "a.gpuwhy", "sh", "-c", script]
        os.execve(GPUWHY, command, fake_machine())
    with open(terminal, "r+b", buffering=0) as screen:
        screen.write(b"typed\n")
        while b"got-typed" not in screen.readline():
            pass
        screen.write(b"\x03")
        while b"Saved" not in screen.readline():
            pass
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_reaches_the_job_once(tmp_path, send, number):
    with running(tmp_path, [sys.executable, "-c", COUNT_SIGNALS, str(int(number))]) as process:
        send(process.pid, number)
        assert process.communicate()[0] == "once\n"
    assert process.returncode == 0


def test_a_signal_to_the_witness_alone_swallows_no_later_one(tmp_path):
    with running(tmp_path, [sys.executable, "-c", COUNT_SIGNALS, str(signal.SIGTERM.value)]) as run:
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        [witness] = [pid for pid in children if "witness" in Path(f"/proc/{pid}/comm").read_text()]
        os.kill(int(witness), signal.SIGTERM)
        status = Path(f"/proc/{witness}/status")
        wait_until(lambda: re.search(r"ShdPnd:\s+0+\n", status.read_text()))
        run.terminate()
        assert run.communicate()[0] == "once\n"


def test_ends_with_the_job_under_a_stream_of_signals(tmp_path):
    def has_ended():
        process.send_signal(signal.SIGWINCH)
        return process.poll() is not None

    with running(tmp_path, "say ready sleep 300000") as process:
        wait_until(has_ended)
    assert process.returncode == 0


def test_stops_and_continues_with_the_job(tmp_path):
    # In a session of its own the group would be orphaned, and the kernel would not stop it.
    command = [GPUWHY, "run", *job("say ready await go")]
    options = {"cwd": tmp_path, "env": fake_machine(), "preexec_fn": os.setpgrp}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            process.stdout.readline()
            os.killpg(process.pid, signal.SIGTSTP)
            wait_until(lambda: "T (stopped)" in Path(f"/proc/{process.pid}/status").read_text())
        finally:
            (tmp_path / "go").touch()
            os.killpg(process.pid, signal.SIGCONT)
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["./absent"], 127, "No such file"),
        (["/dev/null"], 126, "Permission denied"),
        ([], 125, "name a command"),
        (["--trace", "some", "touch", "ran"], 125, "--trace"),
        (["--no-such-flag", "touch", "ran"], 125, "--no-such-flag"),
        (["--metrics-interval-ms", "1", "touch", "ran"], 125, "interval"),
        (["--cupti", "absent.so", "touch", "ran"], 125, "absent.so"),
        (["-o", "absent/a.gpuwhy", "touch", "ran"], 125, "absent/a.gpuwhy"),
        (["-o", "a%z", "touch", "ran"], 125, "%z"),
        (["-o", "a%", "touch", "ran"], 125, "%%"),
        (["-o", "a.HTML", "touch", "ran"], 125, "use --report a.HTML"),
        (["-o", "-", "touch", "ran"], 125, "standard output"),
        (["--report", "-", "touch", "ran"], 125, "standard output"),
        (["--report", "a.xyz", "touch", "ran"], 125, ".xyz"),
        (["--report", "absent/a.json", "touch", "ran"], 125, "absent/a.json"),
        (["-o", "a.json", "--report", "./a.json", "touch", "ran"], 125, "a.json"),
    ],
)
def test_a_failure_before_the_job_leaves_nothing_behind(run, tmp_path, arguments, status, message):
    result = run(*arguments)
    assert result.returncode == status
    assert message in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_job_that_cannot_start_spares_the_earlier_recording(run, tmp_path):
    (tmp_path / "a.gpuwhy").write_text("earlier")
    assert run("-o", "a.gpuwhy", "./absent").returncode == 127
    assert (tmp_path / "a.gpuwhy").read_text() == "earlier"


@pytest.mark.parametrize(
    "arguments",
    [["-o", "train.py", "cat", "./train.py"], ["--report", "in.json", "true", "--config=in.json"]],
)
def test_never_replaces_a_file_that_the_command_names(run, tmp_path, arguments):
    (tmp_path / arguments[1]).write_text("precious")
    result = run(*arguments)
    assert (result.returncode, (tmp_path / arguments[1]).read_text()) == (125, "precious")
    assert "command names it too" in result.stderr


@pytest.mark.parametrize(
    ("script", "place"),
    [
        ("rm -r out; mkdir out", "out/a.gpuwhy"),
        ("rm -r out", "a.gpuwhy"),
        ("mv out old", "old/a.gpuwhy"),
    ],
)
def test_keeps_a_recording_whose_folder_the_job_resets(run, tmp_path, script, place):
    (tmp_path / "out").mkdir()
    command = ["sh", "-c", f'{script}; exec "$@"', "sh", *job(STEPS)]
    result = run("-o", "out/a.gpuwhy", "--report", "a.json", *command)
    assert f"{place}\nTimeline" in result.stderr
    report = json_of("report", tmp_path / place)
    assert report["steps"]["count"] == 30
    assert report == json.loads((tmp_path / "a.json").read_text())


def test_records_into_a_pipe_and_ends(run, tmp_path):
    reader, writer = os.pipe()
    result = run("-o", f"/dev/fd/{writer}", *job(STEPS), pass_fds=[writer])
    os.close(writer)
    assert result.returncode == 0 and "read back" in result.stderr
    with open(reader, "rb") as pipe:
        (tmp_path / "a.gpuwhy").write_bytes(pipe.read())
    assert json_of("report", tmp_path / "a.gpuwhy")["steps"]["count"] == 30


def test_the_default_name_follows_the_script_and_never_overwrites(tmp_path):
    command = [GPUWHY, "run", "true", "-u", "jobs/train.py"]
    runs = [subprocess.Popen(command, cwd=tmp_path, env=fake_machine()) for _ in range(3)]
    assert [process.wait() for process in runs] == [0, 0, 0]
    files = list(tmp_path.iterdir())
    assert len(files) == 3
    for file in files:
        assert re.fullmatch(r"train-\d{8}-\d{6}(-\d)?\.gpuwhy", file.name)
        assert rows_of(file)["complete"]


def test_names_the_file_by_rank_host_and_process(run, tmp_path):
    pid = run("-o", "%r-%h-%p-%%.gpuwhy", "sh", "-c", "echo $PPID", variables={"RANK": 3}).stdout
    assert rows_of(tmp_path / f"3-{socket.gethostname()}-{pid.strip()}-%.gpuwhy")["rank"] == 3


def test_refuses_a_file_that_another_run_is_writing(run, tmp_path):
    with running(tmp_path, "say ready await never"):
        result = run("-o", "job.gpuwhy", "true")
    assert result.returncode == 125
    assert "another run" in result.stderr


def test_its_report_is_the_one_that_report_gives_later(tmp_path):
    flags = ["--step-range", "step", "--items-per-step", "8", "--item-name", "tokens"]
    record(tmp_path, STEPS, "--report", "report.json", *flags)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report == json_of("report", tmp_path / "job.gpuwhy")
    assert report["stats"]["throughput_unit"] == "tokens/s"
    assert report["gpus"][0]["kernel_count"] == 60
    assert report["gpus"][0]["kernel_ns"] == 60_000_000


def test_trace_off_leaves_the_environment_alone(tmp_path):
    run = record(tmp_path, ["env", "-0"], "--trace", "off")
    assert dict(line.split("=", 1) for line in run["stdout"].split("\0")[:-1]) == fake_machine()
    assert run["processes"] == [] and "trace-off" in run["notes"]


@pytest.mark.parametrize("flag", ["--allow-metrics=false", "--allow-gpu-metrics=false"])
def test_traces_without_loading_nvml_when_told_not_to(tmp_path, flag):
    run = record(tmp_path, STEPS, "--trace", "full", flag, FAKE_NVML_LOG=tmp_path / "log")
    assert len(run["ops"]) == 60
    assert not (tmp_path / "log").exists()
