"""The live view, in tmux on the fake NVML."""

import os
import pty
import re
import select
import shlex
import signal
import subprocess
import tempfile

import pytest
from info_support import GIB, info_environment
from product import GPUWHY
from tmux_terminal import Terminal
from top_support import FAKE_DRIVER, replace_scenario

pytest_plugins = ["top_support"]

ONE_THREAD = "utilization=100;gpm.2=1"
COLOUR = re.compile(r"\x1b\[(\d+;)*3[0-7]m")


@pytest.fixture
def scenario(tmp_path):
    replace_scenario(tmp_path / "scenario", "")
    return tmp_path / "scenario"


@pytest.fixture
def top(scenario):
    terminals = []

    def start(entries="", size=(80, 24), **variables):
        replace_scenario(scenario, entries)
        settings = {"LD_LIBRARY_PATH": FAKE_DRIVER, "FAKE_NVML_FILE": scenario, "NO_COLOR": ""}
        settings.update({"LC_ALL": "C.UTF-8", **variables})
        command = [GPUWHY, "top", "--metrics-interval-ms", 150]
        terminals.append(Terminal(f"{folder}/{len(terminals)}", command, settings, size))
        return terminals[-1]

    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as folder:
        yield start
        for terminal in terminals:
            terminal.close()


def test_shows_figures_a_verdict_and_history_and_restores_the_terminal(top, scenario):
    terminal = top(ONE_THREAD)
    screen = terminal.wait_for("busy, but 1% of SMs", "███", "Utilization", "Power")
    assert re.search(r"\n0 +100% +1% +30% +10% +1\.0/80\.0 +300/700 +45°C +no ", screen)
    assert re.search(r"\nCPU .* cores?.* memory [\d.]+ .iB of", screen)
    assert COLOUR.search(terminal.screen("-e"))
    replace_scenario(scenario, "utilization=0;memory_used=0;gpm.2=0")
    terminal.wait_for("free", "█___")
    terminal.press("?")
    terminal.wait_for("Any key returns")
    terminal.press("x", "q")
    terminal.wait_for("exit 0\necho", gone=["Verdict"])


def test_follows_resizing_with_sixteen_gpus(top):
    terminal = top("gpus=16", COLUMNS=50, LINES=10)
    terminal.wait_for("\n15 ", "Throttle")
    terminal.resize(184, 60)
    terminal.wait_for("MHz", "\n15│", "Power")
    terminal.resize(2, 2)
    terminal.wait_for(gone=["Util"])
    terminal.resize(40, 10)
    terminal.wait_for("of 16 ·")
    terminal.press(*["Right"] * 15)
    terminal.wait_for("16 of 16")


def test_needs_neither_utf8_nor_colour(top, start_job):
    job = start_job("训练\x1b[31m")
    terminal = top(f"{ONE_THREAD};processes={job.pid}:1", LC_ALL="C", NO_COLOR=1)
    assert terminal.wait_for("###", "?????[31m job.py", "1% of SMs").isascii()
    assert not COLOUR.search(terminal.screen("-e"))


@pytest.mark.parametrize("term", ["xterm-with-no-entry", "vt100"])
def test_works_without_a_terminfo_entry_or_the_locale(top, start_job, term):
    job = start_job("train")
    terminal = top(f"{ONE_THREAD};processes={job.pid}:1", TERM=term, LC_ALL="xx_XX.UTF-8")
    terminal.wait_for("██", "1% of SMs", "train job.py")
    terminal.press("Down")
    terminal.wait_for(" <\n")
    terminal.press("C-c")
    terminal.wait_for("exit 130\necho")


@pytest.mark.parametrize("term", ["dumb", "unknown", ""])
def test_prints_one_reading_where_the_cursor_cannot_move(top, term):
    top(ONE_THREAD, TERM=term).wait_for("Here is one reading", "1% of SMs", "exit 0")


def test_sorts_filters_and_signals_after_confirmation(top, start_job):
    small, large = start_job("small"), start_job("large")
    terminal = top(f"processes={small.pid}:{GIB},{large.pid}:{2 * GIB}")
    screen = terminal.wait_for("small job.py", "large job.py", "Memory ↓")
    assert screen.index("large") < screen.index("small")
    terminal.press("r")
    screen = terminal.wait_for("Memory ↑")
    assert screen.index("small") < screen.index("large")
    terminal.press("s", "/", "LARé", "BSpace", "Enter")
    terminal.wait_for("Share ↓", "Filter: LAR  q", "large", gone=["small"])
    terminal.press("Down", "k", "k")
    terminal.wait_for(f"Send SIGKILL to {large.pid} ")
    terminal.press("Enter")
    terminal.wait_for("No signal was sent")
    terminal.press("k", "t", "y")
    assert large.wait(20) == -signal.SIGTERM
    terminal.wait_for(f"Sent SIGTERM to {large.pid}")
    assert small.poll() is None


def test_signals_neither_an_ended_process_nor_a_foreign_pid(top, start_job):
    job = start_job("brief")
    terminal = top(f"processes={job.pid}:2,5000001:1")
    terminal.wait_for("brief", "(not identified here)")
    terminal.press("Down", "k", "i")
    terminal.wait_for(f"Send SIGINT to {job.pid}")
    job.kill()
    job.wait()
    terminal.press("y")
    terminal.wait_for("it has ended")
    terminal.press("End", "k")
    terminal.wait_for("Cannot signal 5000001")


def test_stays_alive_while_a_gpu_hangs_and_recovers(top, scenario):
    terminal = top("gpus=2;utilization=41")
    terminal.wait_for("41%")
    replace_scenario(scenario, "gpus=2;utilization=42;gpu1.all=hang;gpu0.xids=31,31")
    screen = terminal.wait_for("GPU 1 is unresponsive", "GPU 0: Xid 31, 2 times", gone=["41%"])
    assert re.search(r"\n0 +42% .*\n1( +n/a)+ +unresponsive", screen)
    replace_scenario(scenario, "gpus=2;utilization=43")
    terminal.wait_for("43%", gone=["unresponsive", "42%"])


def test_can_be_left_while_the_driver_never_starts(top):
    terminal = top("nvmlInit_v2=hang")
    terminal.wait_for("Waiting for the NVIDIA driver", "CPU ")
    terminal.press("q")
    terminal.wait_for("exit 0")


def test_names_a_failing_driver_and_exits_3(top):
    terminal = top("nvmlInit_v2=18")
    terminal.wait_for("mismatch", "CPU ")
    terminal.press("q")
    terminal.wait_for("mismatch", "exit 3")


def test_draws_on_a_terminal_of_no_size_and_ends_when_it_closes():
    ours, theirs = pty.openpty()
    environment = info_environment(ONE_THREAD)
    with subprocess.Popen([GPUWHY, "top"], stdin=theirs, stdout=theirs, env=environment) as process:
        os.close(theirs)
        try:
            output = b""
            while b"Throttle" not in output:
                assert select.select([ours], [], [], 20)[0], output
                output += os.read(ours, 4096)
            os.close(ours)
            assert process.wait(20) == 0
        finally:
            process.kill()


def test_gives_the_terminal_back_while_suspended():
    variables = {"LD_LIBRARY_PATH": FAKE_DRIVER, "LC_ALL": "C.UTF-8", "PS1": "ready> "}
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(f"{folder}/socket", ["bash", "--norc", "+o", "history"], variables)
        try:
            terminal.wait_for("ready>")
            terminal.press(f"{shlex.quote(str(GPUWHY))} top", "Enter")
            terminal.wait_for("Verdict")
            terminal.press("C-z")
            terminal.wait_for("Stopped", gone=["Verdict"])
            terminal.press("fg", "Enter")
            terminal.wait_for("Verdict", gone=["Stopped"])
            terminal.press("?")
            terminal.wait_for("Any key returns")
        finally:
            terminal.close()
