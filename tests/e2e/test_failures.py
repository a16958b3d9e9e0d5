"""A job that hangs or crashes says so first, and its look-alikes do not."""

import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fake_jobs import fake_machine, record, running
from product import GPUWHY, gpuwhy, json_of
from schemas import valid
from test_frameworks import PYTHON, needs_frameworks, put_job
from test_lines import PACKAGE, run_python

ENDS_HANGS = ["--hang-after", "4", "--on-hang", "exit"]
STEPS = """
    import ctypes, gpu, os, queue, signal, threading, time
    for _ in range(50):
        gpu.launch(); gpu.read_back()
"""


def after_steps(rest):
    return textwrap.dedent(STEPS).lstrip() + textwrap.dedent(rest).lstrip()


# Beside a second of kernels, the waits between them are no finding even on a busy host.
DEADLOCK = after_steps("""
    lock = threading.Lock()
    def other():
        with lock:
            threading.Event().wait()
    threading.Thread(target=other, daemon=True).start(); time.sleep(0.2)
    lock.acquire()  # <b>`|
""").replace("gpu.launch()", 'gpu.launch(b"gemm", 20_000)')


def test_a_deadlock_is_the_headline_in_every_format(tmp_path):
    rows, report = run_python(tmp_path, DEADLOCK, flags=ENDS_HANGS, status=-signal.SIGTERM)
    failure = report["failure"]
    assert (failure["kind"], failure["where"]) == ("hang", "train.py:9")
    assert [thread["where"] for thread in failure["threads"]] == ["train.py:7"]
    assert report["phases"][-1]["kind"] == "hang" and report["findings"] == []
    assert rows["stderr"].count("The job hangs") == 1

    recording = tmp_path / "job.gpuwhy"
    text = gpuwhy("report", recording).stdout
    assert text.index("The job hung") < text.index("train.py:7") < text.index("GPU Utilization")
    markdown = gpuwhy("report", recording, "--format", "markdown").stdout
    assert markdown.index("### The job hung") < markdown.index("GPU Utilization")
    gpuwhy("report", recording, "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<h1>The job hung" in page and "# &lt;b&gt;" in page
    gpuwhy("report", recording, "--format", "testlog", "-o", tmp_path / "log")
    assert json_of("report", tmp_path / "log")["failure"] == failure


def test_a_hang_that_holds_the_gil_and_ignores_sigterm_is_ended(tmp_path):
    script = after_steps("""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        ctypes.PyDLL(None).sleep(50)
    """)
    _, report = run_python(tmp_path, script, flags=ENDS_HANGS, status=-signal.SIGKILL)
    assert (report["failure"]["kind"], report["failure"]["where"]) == ("hang", "train.py:5")


def test_a_wait_for_a_kernel_that_does_not_end(tmp_path):
    record(tmp_path, "init kernel spin 50000000 sync", *ENDS_HANGS, status=-signal.SIGTERM)
    failure = json_of("report", tmp_path / "job.gpuwhy")["failure"]
    assert (failure["kind"], failure["ranks"][0]["state"]) == ("hang", "waits for the GPU")


def test_the_job_is_left_alone_and_a_sigkill_loses_nothing(tmp_path):
    (tmp_path / "gpu.py").write_text(PACKAGE)
    (tmp_path / "train.py").write_text(after_steps('print("ready", flush=True)\ntime.sleep(50)'))
    with running(tmp_path, [sys.executable, "train.py"], "--hang-after", "3") as run:
        assert run.stderr.readline().startswith("gpuwhy: The job hangs: no GPU work for ")
        assert "train.py:5  time.sleep(50)" in run.stderr.readline()
        time.sleep(1)
        assert run.poll() is None
    assert json_of("report", tmp_path / "job.gpuwhy")["failure"]["where"] == "train.py:5"


def test_a_job_that_is_ended_in_a_shorter_silence_is_told_so(tmp_path):
    script = after_steps("""
        threading.Timer(8, os.kill, (os.getpid(), signal.SIGTERM)).start()
        time.sleep(50)
    """)
    rows, report = run_python(tmp_path, script, status=-signal.SIGTERM)
    assert report["failure"]["title"].startswith("The job ended after ")
    assert report["failure"]["may_be_pause"] and "Where the GPU's time went" in rows["stderr"]
    assert "hangs" not in rows["stderr"]


LOOK_ALIKES = {
    "computes": "gpu.think(7)",
    "child computes": "import subprocess, sys\n"
    "subprocess.run([sys.executable, '-c', 'import time\\nwhile time.process_time() < 4: pass'])",
    "downloads": "file = open(os.devnull, 'wb', 0)\n"
    "for _ in range(70): file.write(bytes(100_000)); time.sleep(0.1)",
    "child uploads": "os.system('for i in $(seq 35); do echo; sleep 0.2; done | '\n"
    "'(while read x; do printf %0100000d 0; done) >/dev/null')",
    "receives": "import socket\nnear, far = socket.socketpair()\n"
    "threading.Timer(7, far.close).start()\nnear.makefile().read()",
    "polls": "for _ in range(14):\n    time.sleep(0.5)",
    "reads a request": "import asyncio\ndef read_request(): asyncio.run(asyncio.sleep(7))\n"
    "read_request()",
    "serves": "import asyncio\nasyncio.run(asyncio.sleep(7))",
    "serves from a queue": "work = queue.Queue()\n"
    "threading.Timer(7, work.put, [1]).start(); work.get()",
    "saves": "import torch.serialization\ntorch.serialization.save()",
    "is stopped": "os.system(f'(sleep 7; kill -CONT {os.getpid()}) &')\n"
    "os.kill(os.getpid(), signal.SIGSTOP); time.sleep(1)",
}


def test_look_alikes_are_no_hang_and_an_exception_gets_no_cause(tmp_path):
    def outcome(name):
        folder = tmp_path / name
        (folder / "site-packages" / "torch").mkdir(parents=True)
        saver = "import time\ndef save(): time.sleep(7)"
        (folder / "site-packages" / "torch" / "serialization.py").write_text(saver)
        script = after_steps(LOOK_ALIKES[name]) + "\nraise ValueError"
        rows, report = run_python(folder, script, flags=ENDS_HANGS, status=1)
        return report["failure"], "hangs" in rows["stderr"]

    with ThreadPoolExecutor(6) as pool:
        outcomes = dict(zip(LOOK_ALIKES, pool.map(outcome, LOOK_ALIKES)))
    assert outcomes == dict.fromkeys(LOOK_ALIKES, (None, False))


def test_a_job_that_has_not_launched_yet_is_not_ended(tmp_path):
    run_python(tmp_path, "import gpu, time\ntime.sleep(7)\ngpu.launch()", flags=ENDS_HANGS)


def test_neither_a_parent_that_only_started_cuda_nor_an_old_crash_is_blamed(tmp_path):
    (tmp_path / "child.py").write_text(after_steps("gpu.think(3); gpu.launch()\ntime.sleep(50)"))
    script = """
        import gpu, subprocess, sys
        subprocess.run([sys.executable, "-c", "import gpu, os; gpu.launch(); os.abort()"])
        subprocess.run([sys.executable, "child.py"])
    """
    failure = run_python(tmp_path, script, flags=ENDS_HANGS, status=-15)[1]["failure"]
    assert (failure["kind"], [row["where"] for row in failure["ranks"]]) == ("hang", ["child.py:5"])


def test_a_job_behind_a_shell_has_its_time_to_end(tmp_path):
    (tmp_path / "gpu.py").write_text(PACKAGE)
    handler = "signal.signal(15, lambda *_: (time.sleep(2), print('saved'), exit(1)))\n"
    (tmp_path / "train.py").write_text(after_steps(handler + "time.sleep(50)"))
    command = ["sh", "-c", f"{sys.executable} train.py; true"]
    assert record(tmp_path, command, *ENDS_HANGS, status=-15)["stdout"] == "saved\n"


def test_a_native_program_that_sleeps_may_be_an_idle_server(tmp_path):
    record(tmp_path, "init kernel k 10 sync sleep 6500000 kernel k 10 sync", *ENDS_HANGS)


def test_a_job_that_recovers_has_no_failure(tmp_path):
    script = after_steps("time.sleep(6)\ngpu.launch(); time.sleep(0.5); raise ValueError")
    rows, report = run_python(tmp_path, script, flags=["--hang-after", "3"], status=1)
    assert "The job hangs" in rows["stderr"] and report["failure"] is None


@pytest.mark.parametrize(
    ("line", "number"),
    [
        ("ctypes.string_at(0)", signal.SIGSEGV),
        ("os.abort()", signal.SIGABRT),
        ("os.kill(os.getpid(), signal.SIGBUS); time.sleep(5)", signal.SIGBUS),
        ("import faulthandler; faulthandler.enable(); ctypes.string_at(0)", signal.SIGSEGV),
    ],
)
def test_a_crash_gets_its_line_and_ends_the_job_as_it_would(tmp_path, line, number):
    rows, report = run_python(tmp_path, after_steps(line), status=-number)
    failure = report["failure"]
    assert (failure["kind"], failure["where"], failure["source"]) == ("signal", "train.py:4", line)
    assert number.name in failure["title"]
    assert ("Fatal Python error" in rows["stderr"]) == ("faulthandler" in line)


def test_a_signal_that_the_job_handles_is_left_to_it(tmp_path):
    script = "import signal\nsignal.signal(signal.SIGABRT, lambda *_: print('mine'))\n"
    rows, report = run_python(tmp_path, script + after_steps("os.kill(os.getpid(), 6)"))
    assert rows["stdout"] == "mine\n" and report["failure"] is None


def test_a_forked_child_that_crashes_is_not_its_parent(tmp_path):
    script = after_steps("os.fork() or os.abort()\nprint(os.WTERMSIG(os.wait()[1])); exit(1)")
    rows, report = run_python(tmp_path, script, status=1)
    assert rows["stdout"] == "6\n" and report["failure"] is None


@pytest.mark.parametrize("flags", [["--hang-after", "0"], ["--trace", "off", "--on-hang", "exit"]])
def test_refuses_limits_that_cannot_work(tmp_path, flags):
    result = gpuwhy("run", *flags, "true", cwd=tmp_path)
    assert result.returncode == 125 and "hang" in result.stderr


@needs_frameworks
def test_the_rank_that_skipped_a_collective_comes_first_among_several_recordings(tmp_path):
    variables = put_job(tmp_path, "skipped_collective.py")
    ranks = [
        subprocess.Popen(
            [GPUWHY, "run", "-o", "rank%r.gpuwhy", "--hang-after", "6", PYTHON, "job.py"],
            cwd=tmp_path,
            env=fake_machine(RANK=str(rank), WORLD_SIZE="3", **variables),
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(3)
    ]
    try:
        for run in ranks:
            assert any("The job hangs" in line for line in run.stderr)
    finally:
        for run in ranks:
            run.terminate()
        for run in ranks:
            run.communicate()
    failure = valid("report", json_of("report", *tmp_path.glob("*.gpuwhy")))["failure"]
    assert [(row["ranks"], row["source"], row["state"]) for row in failure["ranks"]] == [
        ([1], "dist.barrier(group=side)", "in a collective"),
        ([0, 2], "dist.all_reduce(torch.ones(1))", "in a collective"),
    ]
    assert failure["source"] == "dist.barrier(group=side)"


@needs_frameworks
def test_a_loader_worker_that_blocks(tmp_path):
    variables = put_job(tmp_path, "blocked_worker.py")
    record(tmp_path, [PYTHON, "job.py"], *ENDS_HANGS, status=-15, timeout=300, **variables)
    failure = json_of("report", tmp_path / "job.gpuwhy")["failure"]
    assert (failure["kind"], failure["source"]) == ("hang", "lock.acquire()")
    assert failure["ranks"][0]["state"] == "waits for its loader"
