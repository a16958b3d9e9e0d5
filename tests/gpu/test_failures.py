"""Real failures after the first trace window get their kind and their line."""

import re
from pathlib import Path

import pytest
from test_frameworks import PYTHON, is_installed

JOBS = "failures.py"
FILES = {
    name: (Path(__file__).with_name("programs") / name).read_text() for name in (JOBS, "pools.py")
}
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
TWO_RANKS = [*TORCHRUN, "--nproc-per-node=2"]
ON_ONE_GPU = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "GLOO_SOCKET_IFNAME": "lo"}


@pytest.fixture(autouse=True)
def needs_packages():
    if not (is_installed("torch") and is_installed("cupy")):
        pytest.skip("torch or cupy is not installed")


def is_line_of(name, row):
    return name in (row["source"] or "").partition("# ")[2].split(", ")


def failure_of(job, record_property, name):
    report = job.report(status=job.finish().status)
    assert job.status != 0 and report["trace"]["windows"], job.stderr[-2000:]
    failure = report["failure"]
    record_property(name, failure and f"{failure['where']}: {failure['evidence']}")
    return failure, report


@pytest.mark.alone
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("graphs", "losses gathered"),
        ("outputs", "kept gathered"),
        ("batch", "of this batch would fit"),
        ("fragments", "is fragmented"),
        ("fraction", "limited itself"),
        ("expandable", "activations"),
        ("request", "larger than the GPU"),
        ("weights", "loading a model"),
        ("neighbour", "other processes"),
    ],
)
def test_out_of_memory(run, start, record_property, name, words):
    if name == "neighbour":
        start(PYTHON, JOBS, "hoard", files=FILES, limit_s=120).wait_until_ready()
    variables = {"PYTORCH_CUDA_ALLOC_CONF": f"expandable_segments:{name == 'expandable'}"}
    job = run(PYTHON, JOBS, name, files=FILES, limit_s=90, variables=variables)
    failure, report = failure_of(job, record_property, name)
    assert failure["kind"] == "out-of-memory" and words in failure["evidence"]
    assert "OutOfMemoryError" in job.stderr
    # A leak fails wherever the next allocation happens to be.
    assert name == "graphs" or is_line_of(name, failure)
    parts = {part["kind"]: part["bytes"] for part in report["memory"]}
    weights = 8 * 1025 * 1024 * 4
    assert (parts["gradients"], parts["optimizer-state"]) == (weights, 2 * weights)
    assert name == "weights" or parts["parameters"] == weights


@pytest.mark.alone
@pytest.mark.parametrize(("name", "words"), [("jax", "JAX's pool"), ("cupy", "allocated at pools")])
def test_out_of_memory_in_a_pool(run, record_property, name, words):
    if not is_installed(name):
        pytest.skip(f"{name} is not installed")
    job = run(PYTHON, "pools.py", name, files=FILES, limit_s=90)
    failure, _ = failure_of(job, record_property, name)
    assert failure["kind"] == "out-of-memory" and words in failure["evidence"]
    assert is_line_of(name, failure)


@pytest.mark.alone
@pytest.mark.parametrize(
    ("name", "words"),
    [("address", "illegal memory access"), ("token", "assert"), ("replay", "assert")],
)
def test_gpu_fault(run, record_property, name, words):
    failure, _ = failure_of(run(PYTHON, JOBS, name, files=FILES, limit_s=90), record_property, name)
    assert failure["kind"] == "gpu-fault" and words in failure["title"]
    assert is_line_of(name, failure["kernels"][0])
    assert name == "token" or is_line_of(name, failure)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("spin", marks=pytest.mark.alone),
        "deadlock",
        "worker",
        "late_worker",
        "gloo",
        "nccl",
    ],
)
def test_hang(run, record_property, name):
    launcher = TWO_RANKS if name in ("gloo", "nccl") else []
    flags = ["--on-hang", "exit"]
    job = run(
        PYTHON, *launcher, JOBS, name, flags=flags, files=FILES, limit_s=240, variables=ON_ONE_GPU
    )
    failure, _ = failure_of(job, record_property, name)
    assert failure["kind"] == "hang" and is_line_of(name, failure)
    assert float(re.search(r"The job hangs: .* for ([\d.]+) s", job.stderr)[1]) <= 35
    assert name != "spin" or [row["name"] for row in failure["kernels"]] == ["broken"]


@pytest.mark.parametrize("name", ["caught", "computes"])
def test_look_alikes_are_no_failure(run, name):
    job = run(PYTHON, JOBS, name, flags=["--on-hang", "exit"], files=FILES, limit_s=120)
    assert job.report(status=1)["failure"] is None


@pytest.mark.parametrize("name", ["compiles", "saves", "evaluates", "listens", "takes_requests"])
def test_a_long_silence_with_a_reason_is_no_hang(run, record_property, name):
    launcher = TWO_RANKS if name == "evaluates" else []
    # The least that the default can be, whatever pauses came before.
    flags = ["--on-hang", "exit", "--hang-after", "30"]
    job = run(
        PYTHON, *launcher, JOBS, name, flags=flags, files=FILES, limit_s=180, variables=ON_ONE_GPU
    )
    report = job.report()
    record_property(name, [(p["kind"], round(p["end_s"] - p["start_s"])) for p in report["phases"]])
    assert report["failure"] is None and "hangs" not in job.stderr
