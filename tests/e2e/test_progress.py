"""Inputs are held back in a pipe, so that no test depends on the machine's speed."""

import os
import pty
import re
import select
import signal
import subprocess
import termios
import time

import pytest
from fake_jobs import fake_machine, job
from product import GPUWHY, SOURCE, environment, gpuwhy

DEMO = SOURCE / "examples" / "demo" / "demo.gpuwhy"
ERASE = "\r\x1b[K"
PADDED_TRACE = b'[{"ph": "X", "cat": "kernel", "name": "k", "ts": 0, "dur": 1}' + b" " * 200_000


class OnTerminal:
    """A command whose standard output and error are one terminal."""

    def __init__(self, *arguments, columns=80, term="xterm", variables=None):
        self.reader, writer = pty.openpty()
        termios.tcsetwinsize(writer, (24, columns))
        self.process = subprocess.Popen(
            [GPUWHY, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=writer,
            stderr=writer,
            env={
                **(variables or environment()),
                "TERM": term,
                "NO_COLOR": "1",
                "LC_ALL": "C.UTF-8",
            },
        )
        os.close(writer)
        self.bytes = b""

    def read(self):
        assert select.select([self.reader], [], [], 30)[0], self.bytes
        try:
            more = os.read(self.reader, 65536)
        except OSError:
            return False
        self.bytes += more
        return bool(more)

    def wait_for(self, text):
        while text.encode() not in self.bytes:
            assert self.read(), self.bytes

    def send(self, content):
        self.process.stdin.write(content)
        self.process.stdin.flush()

    def finish(self, status=0):
        """The progress lines, and what stays on the screen."""
        self.process.stdin.close()
        while self.read():
            pass
        os.close(self.reader)
        assert self.process.wait() == status, self.bytes
        first, *lines = self.bytes.decode().replace("\r\n", "\n").split(ERASE)
        assert not any("\n" in line for line in lines[:-1])
        return lines[:-1], first + "".join(lines[-1:])


def test_a_slow_input_shows_progress_that_is_erased_before_the_report():
    began = time.monotonic()
    terminal = OnTerminal("report", "-")
    terminal.send(PADDED_TRACE)
    terminal.wait_for("standard input: reading, 192 KiB (")
    assert time.monotonic() - began >= 1
    _, screen = terminal.finish()
    assert screen == gpuwhy("report", "-", input=PADDED_TRACE.decode()).stdout


def test_an_error_starts_on_a_clean_line():
    terminal = OnTerminal("report", "-")
    terminal.wait_for("reading (")
    terminal.send(b"hello")
    assert terminal.finish(status=2)[1].startswith("gpuwhy: cannot read standard input")


def test_diff_shows_which_input_it_reads():
    terminal = OnTerminal("diff", DEMO, "-")
    terminal.wait_for("standard input: reading")
    terminal.send(DEMO.read_bytes())
    assert terminal.finish()[1] == gpuwhy("diff", DEMO, DEMO).stdout


def test_a_long_name_with_escapes_stays_text_on_one_line(tmp_path):
    slow = tmp_path / ("a\x1b[31m\n" + "long" * 30)
    os.mkfifo(slow)
    terminal = OnTerminal("report", DEMO, slow, columns=36)
    terminal.wait_for("…: reading (")
    slow.write_bytes(DEMO.read_bytes())
    for line in terminal.finish()[0]:
        assert re.match(r"\[\d/2\] ", line) and line.isprintable() and len(line) < 36


def test_run_shows_progress_for_its_report(tmp_path):
    work = job("init repeat 100 [ graph node 10000 0 sync sleep 10000 ] say done")
    flags = ["-o", tmp_path / "job.gpuwhy", "--trace", "full"]
    terminal = OnTerminal("run", *flags, *work, variables=fake_machine())
    terminal.wait_for("done")
    # Stopped for most of the time, it takes long over the report on any machine.
    while b"job.gpuwhy: " not in terminal.bytes:
        terminal.process.send_signal(signal.SIGSTOP)
        time.sleep(0.2)
        terminal.process.send_signal(signal.SIGCONT)
        if select.select([terminal.reader], [], [], 0.005)[0]:
            assert terminal.read(), terminal.bytes
    screen = terminal.finish()[1]
    assert "GPU Utilization" in screen and "job.gpuwhy: " not in screen


@pytest.mark.parametrize("term", ["xterm", "dumb"])
def test_quick_inputs_and_dumb_terminals_show_none(term):
    began = time.monotonic()
    terminal = OnTerminal("report", "-", term=term)
    time.sleep(1.3 if term == "dumb" else 0)
    terminal.send(DEMO.read_bytes())
    lines, screen = terminal.finish()
    assert "GPU Utilization" in screen
    assert not lines or (term == "xterm" and time.monotonic() - began >= 1)


def test_a_pipe_gets_none():
    script = 'sleep 1.3; cat "$1"'
    with subprocess.Popen(["sh", "-c", script, "sh", DEMO], stdout=subprocess.PIPE) as slow:
        result = gpuwhy("report", "-", stdin=slow.stdout, env=environment(TERM="xterm"))
    assert (result.returncode, result.stderr) == (0, "")
