"""Collectives, from the calls of a fake NCCL and from traces that the tests write."""

import json
import sqlite3
import struct
import sys

import pytest
from fake_jobs import FAKES, fake_machine
from html_support import browser, page_without_errors, written  # noqa: F401
from product import SOURCE, environment, gpuwhy, json_of
from rank_traces import rank_trace
from schemas import valid

MIB = 1 << 20


def run_python(path, *arguments, trace="full", **variables):
    env = fake_machine(PYTHONPATH=SOURCE / "tests/fakes/nccl", **variables)
    env["LD_LIBRARY_PATH"] += f":{FAKES.parent / 'nccl'}"
    command = [sys.executable, "-B", "-c", *arguments]
    result = gpuwhy("run", "-o", path, "--trace", trace, "--", *command, env=env)
    assert result.returncode == 0, result.stderr
    return path


def record(path, script, **options):
    return run_python(path, f"from fake_nccl import *\n{script}\nsynchronize()", **options)


def totals(*inputs):
    rows = valid("report", json_of("report", *inputs))["collectives"]
    return {(row["name"], row["ranks"]): (row["count"], row["bytes"]) for row in rows}


def test_run_gives_exact_counts_and_bytes_by_kind_and_group(tmp_path):
    script = """
world, pair = Communicator(2**63 + 1, 4), Communicator(7, 2)
nccl.fake_nccl_call_in_other_domain()
for step in range(10):
    kernel("gemm", 100)
    world.call("AllGather", 1000)
    world.call("ReduceScatter", 3000)
    world.call("Broadcast", 17)
    pair.call("AllReduce", 5 << 30)
    with group(), group():
        world.call("AllReduce", 100)
        world.call("AllReduce", 11)
    with group():
        for peer in range(4):
            world.call("Send", 10 + peer, peer=peer)
            world.call("Recv", 10, peer=peer)
    with group():
        pair.call("Send", 64, peer=1)
        pair.call("Recv", 64, peer=1)
"""
    assert totals(record(tmp_path / "job.gpuwhy", script)) == {
        ("all-gather", 4): (10, 40_000),
        ("reduce-scatter", 4): (10, 120_000),
        ("broadcast", 4): (10, 170),
        ("all-reduce", 2): (10, 50 << 30),
        ("all-reduce", 4): (10, 1110),
        ("all-to-all", 4): (10, 460),
        ("send-recv", 2): (10, 640),
    }


RANKS = 'for rank in 0 1 2; do RANK=$rank $0 -B -c "$1" & done; wait'
HANGS = """
import time
from fake_nccl import *
world = Communicator(5, 3)
for step in range(300):
    for layer in range(100): kernel("gemm", 0)
    world.call("AllReduce", 4096, 1)
{}
kernel("spin", 30_000_000)
synchronize()
"""


def hung(tmp_path, fault):
    env = fake_machine(PYTHONPATH=SOURCE / "tests/fakes/nccl")
    env["LD_LIBRARY_PATH"] += f":{FAKES.parent / 'nccl'}"
    flags = ["--overhead", "0.01", "--hang-after", "3", "--on-hang", "exit"]
    job = ["sh", "-c", RANKS, sys.executable, HANGS.format(fault)]
    gpuwhy("run", "-o", tmp_path / "job.gpuwhy", *flags, "--", *job, env=env)
    return valid("report", json_of("report", tmp_path / "job.gpuwhy"))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (
            "if RANK == 1: world.call('AllReduce', 4096)",
            "Their all-reduce number 301 was launched by rank 1, and not by ranks 0 and 2.",
        ),
        (
            "if RANK == 0: world.call('AllReduce', 4)\nworld.call('AllReduce', 4096)",
            "In all-reduce number 301, rank 0 gave 4 B and ranks 1 and 2 gave 4.00 KiB.",
        ),
        ("if RANK == 0: world.call('Send', 4, peer=1)", "Only candidates are known"),
    ],
    ids=["extra", "size", "matched"],
)
def test_a_hang_between_windows_names_the_unmatched_collective(tmp_path, fault, words):
    report = hung(tmp_path, fault)
    assert report["trace"]["estimated"] and f"else since. {words}" in report["failure"]["evidence"]


def test_a_rank_that_an_endless_kernel_keeps_from_a_collective(tmp_path):
    fault = "synchronize()\nif RANK != 1: world.call('AllReduce', 4096, 30_000_000); synchronize()"
    failure = hung(tmp_path, fault)["failure"]
    assert "not by rank 1." in failure["evidence"]
    assert [kernel["name"] for kernel in failure["kernels"]] == ["spin"]


def test_an_older_nccl_gives_sizes_but_no_group(tmp_path):
    script = "old = Communicator(None, 4)\nold.call('AllReduce', 96)\nold.call('AllGather', 8)"
    assert totals(record(tmp_path / "job.gpuwhy", script)) == {
        ("all-reduce", None): (1, 96),
        ("all-gather", None): (1, None),
    }


def test_a_payload_of_another_layout_gives_no_size(tmp_path):
    script = """
for size in (0, 3, 20, 200):
    nccl.fake_nccl_call(b"ncclAllReduce", b"x" * size, size, b"ncclDevKernel_Generic", 100)
"""
    assert totals(record(tmp_path / "job.gpuwhy", script)) == {("all-reduce", None): (4, None)}


def test_a_split_communicator_has_the_ranks_that_used_it(tmp_path):
    script = """
half = Communicator(20 + RANK // 2, 2, parent=Communicator(1, 4))
for step in range(5):
    half.call("AllGather", 8)
"""
    for rank in range(4):
        record(tmp_path / f"{rank}.gpuwhy", script, RANK=rank, WORLD_SIZE=4)
    assert totals(tmp_path) == {("all-gather", 2): (5, 80)}
    assert totals(tmp_path / "0.gpuwhy") == {("all-gather", None): (5, None)}


def test_calls_between_trace_windows_are_not_recorded_and_the_rest_have_their_size(tmp_path):
    script = """
world = Communicator(1, 2)
for step in range(20_000):  # More than the first window holds.
    kernel("gemm", 5)
    world.call("AllReduce", 4096, 5)
    synchronize()
"""
    path = record(tmp_path / "job.gpuwhy", script, trace="auto")
    (row,) = json_of("report", path)["collectives"]
    assert row["bytes"] == 4096 * row["count"] and 0 < row["count"] < row["estimated_count"]


@pytest.fixture(scope="module")
def by_turns(tmp_path_factory):
    """The ranks are recorded one after the other, so their clocks say nothing."""
    folder = tmp_path_factory.mktemp("ranks")
    script = """
world = Communicator(1, 3)
kernel("hold", 300_000)  # Meanwhile the host gets ahead, so the GPU's times are exact.
for step in range(36):
    kernel("gemm", 7000 if step % 3 == RANK else 1000)
    world.call("AllReduce", 3 << 20, 1000 if step % 3 == RANK else 7000)
"""
    for rank in range(3):
        record(folder / f"{rank}.gpuwhy", script, RANK=rank, WORLD_SIZE=3)
    return folder


def test_recorded_ranks_that_are_late_by_turns_are_explained(by_turns):
    report = valid("report", json_of("report", by_turns))
    (row,) = report["collectives"]
    assert row["waiting_ns"] == pytest.approx(36 * 4e6, rel=0.01)
    assert row["bus_bytes_per_s"] == pytest.approx(4 * MIB / 1e-3, rel=0.01)
    assert (row["latest_rank"], row["late_cause"], row["partial"]) == (None, "gpu-work", False)


def test_ranks_that_one_run_records_on_one_gpu_are_joined(tmp_path):
    ranks = """
import os, subprocess, sys
for rank in "01":
    subprocess.Popen([sys.executable, "-B", "-c", sys.argv[1]], env=os.environ | {"RANK": rank})
os.wait(), os.wait()
"""
    script = """
from fake_nccl import *
world = Communicator(1, 2)
kernel("hold", 300_000)
for step in range(40):
    kernel("gemm", 19_000 if RANK else 1000)
    world.call("AllReduce", 1000, 1000 if RANK else 19_000)
synchronize()
"""
    (row,) = json_of("report", run_python(tmp_path / "job.gpuwhy", ranks, script))["collectives"]
    assert (row["count"], row["latest_rank"], row["late_cause"]) == (40, 1, "gpu-work")


def test_every_format_has_the_table(by_turns, page, tmp_path):
    cells = ["all-reduce (3)", "180 ms", "80%", "varies", "4.19 GB/s", "3.00 MiB", "36"]
    text = gpuwhy("report", by_turns, env=environment(COLUMNS=80)).stdout
    assert " ".join(cells) in " ".join(text.split())
    markdown = gpuwhy("report", by_turns, "--format", "markdown").stdout
    assert " | ".join(cells) in " ".join(markdown.replace("\\", "").replace("`", "").split())
    page.open(written(tmp_path, "report", by_turns))
    assert page.texts("#collectives td") == cells
    testlog = tmp_path / "log.pb"
    assert gpuwhy("report", by_turns, "--format", "testlog", "-o", testlog).returncode == 0
    assert json_of("report", testlog)["collectives"] == json_of("report", by_turns)["collectives"]


def pytorch_trace(rank, place, **changed):
    """`place` is where the profiler wrote a collective's arguments."""
    arguments = {"Collective name": "allreduce", "In msg nelems": 500, "Out msg nelems": 500}
    arguments |= {"dtype": "BFloat16", "Group size": 2, "Process Group Name": "0"} | changed
    trace = json.loads(rank_trace(rank, is_slow=rank == 1, world_size=2))
    for event in [event for event in trace["traceEvents"] if event["name"].startswith("nccl")]:
        around = {"ph": "X", "pid": 1, "tid": 1, "ts": event["ts"] - 12, "dur": 9, "cat": "cpu_op"}
        if place == "kernel":
            event["args"] |= arguments
        elif place == "operator":
            trace["traceEvents"].append(around | {"name": "record_param_comms", "args": arguments})
        else:
            trace["traceEvents"].append(around | {"name": "nccl:all_to_all"})
    return json.dumps(trace)


@pytest.mark.parametrize("place", ["kernel", "operator"])
def test_pytorchs_traces_tell_waiting_from_transfer(tmp_path, place):
    for rank in range(2):
        (tmp_path / f"{rank}.json").write_text(pytorch_trace(rank, place))
    (row,) = valid("report", json_of("report", tmp_path))["collectives"]
    assert (row["name"], row["ranks"], row["count"], row["bytes"]) == ("all-reduce", 2, 12, 12_000)
    assert (row["total_ns"], row["waiting_ns"]) == (12 * 11e6, 12 * 10e6)
    assert row["bus_bytes_per_s"] == pytest.approx(1000 / 1e-3)
    assert (row["latest_rank"], row["late_cause"]) == (1, "host-work")


@pytest.mark.parametrize(
    ("place", "changed", "expected"),
    [
        ("range", {}, {("all-to-all", None): (12, None)}),
        (
            "kernel",
            {"Collective name": "_allgather_base", "Out msg nelems": 1000},
            {("all-gather", 2): (12, 24_000)},
        ),
        ("kernel", {"dtype": "New"}, {("all-reduce", 2): (12, None)}),
        ("kernel", {"Group size": -1, "In msg nelems": [1]}, {("all-reduce", None): (12, 12_000)}),
        ("kernel", {"In msg nelems": 2**62, "dtype": "Double"}, {("all-reduce", 2): (12, None)}),
    ],
)
def test_a_pytorch_trace_gives_what_it_knows(tmp_path, place, changed, expected):
    (tmp_path / "trace.json").write_text(pytorch_trace(0, place, **changed))
    assert totals(tmp_path) == expected


def test_an_nsight_export_gives_nccls_payloads(tmp_path):
    database = sqlite3.connect(tmp_path / "job.sqlite")
    database.executescript("""
        CREATE TABLE StringIds (id, value);
        INSERT INTO StringIds VALUES (1, 'ncclDevKernel_Generic'), (2, 'cuLaunchKernelEx');
        CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL
          (start, end, deviceId, streamId, correlationId, globalPid, demangledName);
        INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (900, 2000, 0, 7, 9, 1 << 24, 1);
        CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
        INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (420, 430, (1 << 24) + 1, 9, 2);
        CREATE TABLE NVTX_EVENTS (start, end, eventType, text, globalTid, binaryData);
    """)
    calls = [
        ("ncclCommInitRankConfig", struct.pack("Qiii0q", 5, 8, 0, 0)),
        ("ncclGroupStart", b""),
        ("ncclAllGather", struct.pack("QQ", 5, 256)),
        ("ncclGroupEnd", b""),
    ]
    for number, (name, payload) in enumerate(calls, 1):
        blob = struct.pack("4Q", 1, 1 << 24, len(payload), 32 + len(payload)) + payload
        row = (100 * number, 100 * number + 50, name, blob if payload else None)
        database.execute("INSERT INTO NVTX_EVENTS VALUES (?, ?, 59, ?, (1 << 24) + 1, ?)", row)
    database.commit()
    database.close()
    assert totals(tmp_path) == {("all-gather", 8): (1, 2048)}
