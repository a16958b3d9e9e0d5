"""Unmodified framework jobs print the same under gpuwhy, and are traced."""

import os
import socket
import subprocess

import pytest
from card import only_gpu

PYTHON = os.environ.get("GPUWHY_PYTHON", "python3")
STEPS = 20
VARIABLES = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "GLOO_SOCKET_IFNAME": "lo",
    # Dozens of these jobs run at once.
    "OMP_NUM_THREADS": "1",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}
# For each job, its package and part of the name of a kernel that runs in every step.
JOBS = {
    "compiled": ("torch", "triton"),
    "torchrun": ("torch", "Gelu"),
    "eager": ("torch", "Gelu"),
    "graphs": ("torch", "Gelu"),
    "workers": ("torch", "Gelu"),
    "jax": ("jax", ""),
    "cupy": ("cupy", "wave"),
}


def is_installed(package):
    code = f"import importlib.util as u; exit(u.find_spec({package!r}) is None)"
    return subprocess.run([PYTHON, "-c", code]).returncode == 0


def command_for(name, script):
    if name != "torchrun":
        return [PYTHON, script, name]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return [PYTHON, "-m", "torch.distributed.run", *flags, script, name]


@pytest.mark.parametrize("user", [None, "nobody"], ids=["own-user", "nobody"])
@pytest.mark.parametrize("name", JOBS)
def test_output_is_unchanged(run, start, frameworks, record_property, name, user):
    package, kernel_name = JOBS[name]
    if user and os.geteuid() != 0:
        pytest.skip("the tests already run without privileges")
    if not is_installed(package):
        pytest.skip(f"{PYTHON} lacks {package}")
    options = {"user": user, "limit_s": 100, "variables": VARIABLES}
    plain = start(*command_for(name, frameworks), **options)
    job = run(*command_for(name, frameworks), **options)
    assert plain.finish().status == 0, "fails even without gpuwhy: " + plain.stderr[-2000:]

    report = job.report()
    record_property(
        f"{name} as {user or 'own user'}",
        f"{only_gpu(report)['kernel_count']} kernels in {report['wall_s']:.0f} s",
    )
    assert job.stdout == plain.stdout != ""
    assert report["complete"] and report["trace"]["lost_records"] == 0
    counts = [entry["count"] for entry in report["kernels"] if kernel_name in entry["name"]]
    assert max(counts, default=0) >= STEPS, [entry["name"][:80] for entry in report["kernels"]]
    if name == "torchrun":
        assert sorted(rank["rank"] for rank in report["ranks"]) == [0, 1]
        assert max(counts) == 2 * STEPS
