"""Starts exporters on loopback, scrapes them, and reads what they cost."""

from __future__ import annotations

import contextlib
import re
import socket
import subprocess
import time
from collections.abc import Generator, Iterator
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"


def read_answer(client: socket.socket) -> bytes:
    answer = b""
    while block := client.recv(1 << 16):
        answer += block
        head = re.match(rb"(?s).{8} 200 .*?Content-Length: (\d+).*?\r\n\r\n", answer)
        if head and len(answer) == head.end() + int(head[1]):
            return answer
    raise RuntimeError(f"the scrape failed: {answer[:80]!r}")


class Exporter:
    def __init__(self, pid: int, port: int) -> None:
        self.pid = pid
        self.port = port

    def scrape(self) -> bytes:
        """Over a new connection."""
        with contextlib.closing(self.scrapes()) as answers:
            return next(answers)

    def scrapes(self) -> Generator[bytes, None, None]:
        """As Prometheus does, over one connection for as long as the server keeps it."""
        while True:
            with socket.socket() as client:
                client.connect(("127.0.0.1", self.port))
                answer = b"HTTP/1.1"
                while answer.startswith(b"HTTP/1.1"):
                    client.sendall(b"GET /metrics HTTP/1.1\r\nHost: bench\r\n\r\n")
                    yield (answer := read_answer(client))

    def value(self, name: str) -> float:
        """Of the first such series."""
        found = re.search(rf"^{name}\{{.*\}} (\S+)$", self.scrape().decode(), re.MULTILINE)
        if not found:
            raise RuntimeError(f"{name} is not served")
        return float(found[1])

    def cpu_s(self) -> float:
        # What clock_getcpuclockid gives. /proc counts in steps of 10 ms.
        return time.clock_gettime(~self.pid << 3 | 2)

    def memory_mib(self, key: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        # gVisor keeps no peak.
        rest = status.partition(f"{key}:")[2] or status.partition("VmRSS:")[2]
        return int(rest.split()[0]) / 1024


@contextlib.contextmanager
def started(
    command: list[str], port_flag: str, environment: dict[str, str] | None = None
) -> Iterator[Exporter]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*command, port_flag, str(port)], env=environment) as process:
        try:
            exporter = Exporter(process.pid, port)
            while process.poll() is None:
                with contextlib.suppress(ConnectionError):
                    exporter.scrape()
                    break
                time.sleep(0.05)
            else:
                raise RuntimeError(f"{command[0]} ended with status {process.returncode}")
            yield exporter
        finally:
            process.kill()


def gpuwhy_serve(
    gpuwhy: str, environment: dict[str, str] | None = None
) -> contextlib.AbstractContextManager[Exporter]:
    return started([gpuwhy, "serve", "--kubelet-socket", "off"], "--metrics-port", environment)
