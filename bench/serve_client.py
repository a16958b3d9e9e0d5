"""Starts exporters on loopback, scrapes them, and reads what they cost."""

from __future__ import annotations

import contextlib
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"


class Exporter:
    def __init__(self, pid: int, port: int) -> None:
        self.pid = pid
        self.port = port

    def scrape(self) -> bytes:
        """Over a new connection, since the peer keeps none open."""
        with socket.create_connection(("127.0.0.1", self.port)) as client:
            client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            answer = b"".join(iter(lambda: client.recv(1 << 18), b""))
        if answer[8:13] != b" 200 ":
            raise RuntimeError(f"the scrape failed: {answer[:80]!r}")
        return answer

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
        return int(status.partition(f"{key}:")[2].split()[0]) / 1024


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
