#!/usr/bin/env python3
"""Measures `gpuwhy serve` beside nvitop-exporter and nvidia-smi while GPU 0 multiplies matrices.
Needs PyTorch and nvitop-exporter in this Python. Exits 1 if a target is missed."""

from __future__ import annotations

import argparse
import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from serve_client import BUILD, Exporter, gpuwhy_serve, started

LOAD = """
import torch
a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
(a @ a).sum().item()
print(flush=True)
while True:
    a @ a
"""
# To find its default host name, the peer would connect a socket to an outside address.
PEER_MAIN = "from nvitop_exporter import cli; cli.get_ip_address = str; cli.main()"
# gpuwhy's default interval. The peer's own, 1 s, would double its cost.
PEER = [sys.executable, "-c", PEER_MAIN, "--interval", "2"]
PEER += ["--hostname", "bench", "--bind-address", "127.0.0.1"]
SCRAPE_INTERVAL_S = 15
# The series, nvidia-smi's name for it, and by how much their medians may differ.
READINGS = [
    ("DCGM_FI_DEV_GPU_UTIL", "utilization.gpu", 3),
    ("DCGM_FI_DEV_MEM_COPY_UTIL", "utilization.memory", 3),
    ("DCGM_FI_DEV_FB_USED", "memory.used", 1),
    ("DCGM_FI_DEV_FB_FREE", "memory.free", 1),
    ("DCGM_FI_DEV_FB_RESERVED", "memory.reserved", 1),
    ("DCGM_FI_DEV_POWER_USAGE", "power.draw", 20),
    ("nv_gpu_power_limit", "power.limit", 0),
    ("DCGM_FI_DEV_GPU_TEMP", "temperature.gpu", 2),
    ("DCGM_FI_DEV_SM_CLOCK", "clocks.sm", 75),
    ("DCGM_FI_DEV_MEM_CLOCK", "clocks.mem", 0),
]


def nvidia_smi(*names: str) -> list[str]:
    query = ["--id=0", f"--query-gpu={','.join(names)}", "--format=csv,noheader,nounits"]
    return subprocess.check_output(["nvidia-smi", *query], text=True).strip().split(", ")


def percent_of_a_core(exporters: list[Exporter], seconds: int) -> list[float]:
    began, before = time.monotonic(), [exporter.cpu_s() for exporter in exporters]
    for second in range(seconds):
        if second % SCRAPE_INTERVAL_S == 0:
            for exporter in exporters:
                exporter.scrape()
        time.sleep(1)
    elapsed = time.monotonic() - began
    return [100 * (one.cpu_s() - start) / elapsed for one, start in zip(exporters, before)]


def scrapes_per_s(scrape: Callable[[], bytes]) -> float:
    began, count = time.monotonic(), 0
    while time.monotonic() - began < 0.25:
        scrape()
        count += 1
    return count / (time.monotonic() - began)


def scrape_ratio(ours: Callable[[], bytes], peer: Callable[[], bytes], remark: str) -> float:
    turns = [(scrapes_per_s(ours), scrapes_per_s(peer)) for _ in range(3)]
    rate, peer_rate = (statistics.median(rates) for rates in zip(*turns))
    print(
        f"scrapes/s    {rate:8.0f}  peer {peer_rate:8.0f}  ratio {rate / peer_rate:.1f}, {remark}"
    )
    return float(rate / peer_rate)


def agrees_with_nvidia_smi(ours: Exporter) -> bool:
    rounds = []
    for _ in range(3):
        theirs = map(float, nvidia_smi(*(name for _, name, _ in READINGS)))
        rounds.append([(ours.value(series), next(theirs)) for series, _, _ in READINGS])
        time.sleep(0.7)
    agrees = True
    for (series, _, allowed), pairs in zip(READINGS, zip(*rounds)):
        served, shown = map(statistics.median, zip(*pairs))
        agrees &= abs(served - shown) <= allowed
        print(f"{series:26} {served:8g}  nvidia-smi {shown:8g}  target within {allowed}")
    return agrees


def compare(ours: Exporter, peer: Exporter, seconds: int) -> bool:
    cpu, peer_cpu = percent_of_a_core([ours, peer], seconds)
    print(f"% of a core  {cpu:8.3f}  peer {peer_cpu:8.3f}  target 0.3 or less, over {seconds} s")
    agrees = agrees_with_nvidia_smi(ours)
    ratio = scrape_ratio(ours.scrapes().__next__, peer.scrapes().__next__, "target 10 or more")
    scrape_ratio(ours.scrape, peer.scrape, "with a new connection for each")
    print(f"page, bytes  {len(ours.scrape()):8}  peer {len(peer.scrape()):8}")
    memory, peer_memory = ours.memory_mib("VmHWM"), peer.memory_mib("VmHWM")
    print(f"peak MiB     {memory:8.1f}  peer {peer_memory:8.1f}  target 32 or less")
    return agrees and cpu <= 0.3 and ratio >= 10 and memory <= 32


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuwhy", default=str(BUILD / "bin/gpuwhy"))
    parser.add_argument("--seconds", type=int, default=60, help="for which CPU use is measured")
    args = parser.parse_args()
    if args.seconds < 30:
        parser.error("--seconds must be 30 or more, to take in the values that are read seldom")
    try:
        print(*nvidia_smi("name", "driver_version"), sep=", driver ")
        with contextlib.ExitStack() as stack:
            load = subprocess.Popen([sys.executable, "-c", LOAD], stdout=subprocess.PIPE)
            stack.enter_context(load)
            stack.callback(load.kill)
            ours = stack.enter_context(gpuwhy_serve(args.gpuwhy))
            peer = stack.enter_context(started(PEER, "--port"))
            if not (load.stdout and load.stdout.readline()):
                raise RuntimeError("the load did not start")
            return 0 if compare(ours, peer, args.seconds) else 1
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        parser.error(f"this needs gpuwhy, nvitop-exporter, PyTorch and a GPU: {error}")


if __name__ == "__main__":
    sys.exit(main())
