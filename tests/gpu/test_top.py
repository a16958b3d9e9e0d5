"""`gpuwhy top` under loads whose nature is known."""

import csv
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from card import nvidia_smi

pytestmark = pytest.mark.alone
SOURCE = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def load(scratch):
    program = scratch / "top_load"
    if not program.exists():
        nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
        if not nvcc:
            pytest.skip("nvcc is not installed")
        source = SOURCE / "bench" / "top_load.cu"
        subprocess.run([nvcc, "-O2", "-arch=native", source, "-o", program], check=True)
    return program


@pytest.mark.parametrize(
    ("mode", "verdict"),
    [("hold", "held"), ("tensor", "tensor"), ("memory", "memory"), ("one-thread", "few-sms")],
)
def test_the_verdict_names_the_load(start, gpuwhy, load, record_property, mode, verdict):
    if float(nvidia_smi("gpu=compute_cap")[0][0]) < 9:
        pytest.skip("GPM needs Hopper or later")
    job = start(load, mode)
    job.wait_until_ready()
    time.sleep(0.6)
    flags = ("--format", "csv", "--count", 1, "--metrics-interval-ms", 700)
    stream = start(gpuwhy, "top", *flags)
    time.sleep(0.4)
    user = "nobody" if os.getuid() == 0 else None
    once = start(gpuwhy, "top", "--once", "--format", "json", user=user).finish()
    (gpu,) = [gpu for gpu in json.loads(once.stdout)["gpus"] if gpu["processes"]]
    rows = csv.DictReader(stream.finish().stdout.splitlines())
    (row,) = [row for row in rows if row["uuid"] == gpu["uuid"]]
    keys = ("sm_active", "tensor_active", "dram_active")
    figures = {key: (round(gpu["activity"][key], 3), row[key]) for key in keys}
    share = gpu["processes"][0]["utilization"]
    record_property(
        f"top, {mode}",
        f"{gpu['verdict']['text']}; utilization {gpu['gpu_utilization']}; share {share}; "
        f"engine {gpu['activity']['engine_active']}; over 120 and 700 ms {figures}",
    )
    assert (gpu["verdict"]["id"], row["verdict"]) == (verdict, verdict)
    for short, long in figures.values():
        assert short == pytest.approx(float(long), abs=0.05)
    assert share == pytest.approx(gpu["gpu_utilization"], abs=0.1)


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_the_live_view_ends_a_real_job(start, gpuwhy, load, scratch, monkeypatch):
    monkeypatch.syspath_prepend(SOURCE / "tests" / "e2e")
    from tmux_terminal import Terminal

    job = start(load, "one-thread")
    job.wait_until_ready()
    pid = job.process.pid
    terminal = Terminal(scratch / "tmux", [gpuwhy, "top", "--filter", f"{pid} top_load"])
    try:
        terminal.wait_for("top_load one-thread")
        terminal.press("Down", "k", "t")
        terminal.wait_for(f"Send SIGTERM to {pid} ")
        terminal.press("y")
        assert job.finish().status == -signal.SIGTERM
    finally:
        terminal.close()
