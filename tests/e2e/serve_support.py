"""Runs `gpuwhy serve` on loopback with the fake NVML, and reads its pages."""

import contextlib
import http.client
import os
import re
import shutil
import subprocess
import time

from fake_jobs import fake_machine, job
from product import GPUWHY, SOURCE, environment

GIB = 1 << 30
SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\d+(?:\.\d+)?)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def uuid(gpu):
    return f"GPU-00000000-0000-0000-0000-{gpu:012x}"


def prometheus_tool(name):
    path = f"{SOURCE}/build/prometheus/usr/bin:{os.environ['PATH']}"
    tool = shutil.which(name, path=path)
    assert tool, f"{name} is missing: run scripts/fetch-prometheus"
    return tool


def eventually(probe):
    """The probe's first true result."""
    deadline = time.monotonic() + 40
    while not (result := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return result


class Page:
    """Accepts only unsigned plain decimals, and no series twice."""

    def __init__(self, text):
        self.text = text
        self.samples = []
        lines = [line for line in text.splitlines() if not line.startswith("#")]
        assert len({line.rpartition(" ")[0] for line in lines}) == len(lines)
        for line in lines:
            name, labels, value = SAMPLE.fullmatch(line).groups()
            labels = {k: re.sub(r"\\(.)", r"\1", v) for k, v in LABEL.findall(labels or "")}
            self.samples.append((name, labels, float(value)))

    def names(self, prefix=""):
        return {name for name, _, _ in self.samples if name.startswith(prefix)}

    def series(self, name, **wanted):
        return [
            (labels, value)
            for found, labels, value in self.samples
            if found == name and all(labels.get(k) == str(v) for k, v in wanted.items())
        ]

    def value(self, name, **wanted):
        found = self.series(name, **wanted)
        assert len(found) <= 1, found
        return found[0][1] if found else None

    def labels(self, name, **wanted):
        ((labels, _),) = self.series(name, **wanted)
        return labels


class Endpoint:
    def __init__(self, port):
        self.port = port

    def request(self, path, method="GET", **options):
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)
        with contextlib.closing(client):
            client.request(method, path, **options)
            response = client.getresponse()
            response.text = response.read().decode()
            return response

    def page(self):
        response = self.request("/metrics")
        assert response.status == 200
        return Page(response.text)

    def page_when(self, condition):
        return eventually(lambda: condition(page := self.page()) and page)

    def page_with(self, name, value=None, **labels):
        """The first page with such a series, or with that value in it."""
        if value is None:
            return self.page_when(lambda page: page.series(name, **labels))
        return self.page_when(lambda page: page.value(name, **labels) == value)

    def health(self):
        response = self.request("/health")
        return response.status, response.text


class Exporter(Endpoint):
    """Never asks the machine's own kubelet."""

    def __init__(self, folder, scenario, flags, kubelet="off", interval_ms=50, **variables):
        folder.mkdir()
        self.folder = folder
        self.set(scenario)
        fakes = variables.pop("fakes", ["nvml"])
        command = [GPUWHY, "serve", "--metrics-port", 0, "--kubelet-socket", kubelet]
        with (folder / "stderr").open("w") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in (*command, "--metrics-interval-ms", interval_ms, *flags)],
                env=environment(fakes, FAKE_NVML_FILE=folder / "scenario", **variables),
                stderr=stderr,
            )

    def await_port(self):
        self.port = port_in(lambda: self.stderr, self.process)

    def set(self, scenario):
        (self.folder / "next").write_bytes(scenario.encode(errors="surrogateescape"))
        (self.folder / "next").replace(self.folder / "scenario")

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    def count(self, what):
        """Of its `fd` or `task` entries."""
        return len(os.listdir(f"/proc/{self.process.pid}/{what}"))


def port_in(stderr, process):
    def announced():
        assert process.poll() is None, stderr()
        return re.search(r"serving http://127.0.0.1:(\d+)/metrics\n", stderr())

    return int(eventually(announced)[1])


@contextlib.contextmanager
def exporters(folder):
    """Gives a function that starts one. Each must still run at the end."""
    started = []

    def start(scenario="", *flags, **options):
        started.append(Exporter(folder / f"exporter{len(started)}", scenario, flags, **options))
        started[-1].await_port()
        return started[-1]

    try:
        yield start
    finally:
        crashed = [one.stderr for one in started if one.process.poll() not in (None, 0)]
        for one in started:
            one.process.kill()
            one.process.wait()
    assert not crashed


@contextlib.contextmanager
def served_job(folder, script, *flags):
    """`gpuwhy run --metrics-port` on a script of the fake job, which is ended afterwards."""
    command = [GPUWHY, "run", "-o", "job.gpuwhy", "--metrics-port", "0", *flags, *job(script)]
    with (folder / "stderr").open("w") as stderr:
        run = subprocess.Popen(command, cwd=folder, env=fake_machine(), stderr=stderr)
    try:
        yield Endpoint(port_in((folder / "stderr").read_text, run))
    finally:
        run.terminate()
        run.wait(60)
