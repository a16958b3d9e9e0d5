"""Dependencies, checked uploads and migrations, row by row."""

import json
import shutil
import subprocess
from collections import Counter

import pytest
from conftest import HERE, PREFIX, make_once
from test_frameworks import PYTHON, VARIABLES, is_installed

DUMP = PREFIX / "tests" / "tracer" / "dump_recording"
MIB = 1 << 20


def dumped(recording):
    return json.loads(subprocess.check_output([DUMP, recording]))


def compiled(scratch, source):
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        pytest.skip("nvcc is not installed")
    command = [nvcc, "-std=c++17", "-O2", "-arch=native", source, "-o"]
    return make_once(scratch / source.stem, lambda out: subprocess.run([*command, out], check=True))


@pytest.fixture
def streams(scratch):
    return compiled(scratch, HERE / "programs" / "streams.cu")


@pytest.fixture
def rows(run):
    if not DUMP.exists():
        pytest.skip(f"{DUMP} is not built")

    def rows_of(*command, flags=()):
        job = run(*command, flags=flags, limit_s=100, variables=VARIABLES)
        assert job.report()["trace"]["lost_records"] == 0
        return dumped(job.folder / "job.gpuwhy")

    return rows_of


def python_job(framework, mode):
    if not is_installed(framework):
        pytest.skip(f"{PYTHON} lacks {framework}")
    return PYTHON, HERE / "programs" / "uploads.py", mode


def in_order(recorded):
    work = sorted(recorded["ops"] + recorded["dependencies"], key=lambda row: row["correlation"])
    return [(row["kind"], row["stream"]) for row in work if row["correlation"]]


def test_two_streams_hand_work_over_through_an_event(rows, streams):
    recorded = rows(streams, "two", 50)
    first, second = (op["stream"] for op in recorded["ops"][:2])
    step = [("kernel", first), ("event_record", first), ("stream_wait", second), ("kernel", second)]
    step += [("event_record", second), ("event_sync", 0)]
    assert first != second and in_order(recorded)[-301:] == [*step * 50, ("device_sync", 0)]
    a, b, c, d = (row["event"] for row in recorded["dependencies"][-5:-1])
    assert a == b != c == d
    syncs = [call["correlation"] for call in recorded["calls"] if call["kind"] == "sync"]
    assert syncs == [r["correlation"] for r in recorded["dependencies"] if "sync" in r["kind"]]


def test_default_streams_have_their_kernels_numbers_and_polls_are_no_waits(rows, streams):
    recorded = rows(streams, "defaults", 1)
    numbers = [op["stream"] for op in recorded["ops"] if op["kind"] == "kernel"]
    assert numbers[0] == numbers[1] != numbers[2]
    expected = [(kind, n) for n in numbers for kind in ("kernel", "event_record", "stream_sync")]
    assert in_order(recorded)[-10:-1] == expected


def test_captured_events_are_no_dependencies(rows, streams):
    recorded = rows(streams, "capture", 3)
    assert sum(op["in_graph"] for op in recorded["ops"]) == 6
    assert [row["kind"] for row in recorded["dependencies"]] == ["device_sync"]


def test_pytorch_prefetches_on_a_side_stream(rows):
    recorded = rows(*python_job("torch", "prefetch"))
    side = next(op["stream"] for op in recorded["ops"] if op["direction"] == "h2d")
    main = recorded["ops"][-1]["stream"]
    waits = Counter((row["kind"], row["stream"]) for row in recorded["dependencies"])
    assert side != main
    assert waits["event_record", side] >= 12 and waits["event_record", main] >= 12
    assert waits["stream_wait", main] == waits["event_sync", 0] == waits["stream_sync", main] == 12
    assert [row["repeat"] for row in recorded["uploads"]] == ["new"] * 12


@pytest.mark.parametrize("framework", ["torch", "cupy"])
def test_repeated_uploads_are_told_from_new_data(rows, framework):
    recorded = rows(*python_job(framework, framework))
    sizes = {op["correlation"]: op["bytes"] // MIB for op in recorded["ops"]}
    expected = {(2, "new"): 1, (2, "unchanged"): 11, (3, "new"): 12, (5, "new"): 12}
    expected |= {(4, "new"): 1, (4, "round_trip"): 12}
    if framework == "torch":
        expected[6, "round_trip"] = 12
    assert Counter((sizes[r["correlation"]], r["repeat"]) for r in recorded["uploads"]) == expected


@pytest.mark.alone
@pytest.mark.parametrize(("flags", "cause"), [([], "fault"), (["--fixed"], "other")])
def test_migrations_add_up_to_the_managed_buffer(rows, scratch, flags, cause, record_property):
    example = compiled(scratch, HERE.parents[1] / "examples" / "cuda_page_faults.cu")
    recorded = rows(example, "--steps", 7, *flags, flags=["--trace", "full"])
    if "no-migrations" in recorded["notes"]:
        pytest.skip(recorded["notes"]["no-migrations"])
    moved = Counter()
    for op in recorded["ops"]:
        moved[op["direction"], op["migration"]] += op["bytes"] / MIB
    record_property(f"MiB moved of 640 each way, {cause}", dict(moved))
    # 13 steps warm up, and the last leaves the pages on the GPU unless it prefetches.
    assert moved["h2d", cause] == pytest.approx(20 * 32, rel=0.01)
    assert moved["d2h", cause] == pytest.approx(19.5 * 32, rel=0.03)


@pytest.mark.alone
def test_migrations_come_in_every_trace_window_and_only_there(rows, scratch):
    example = compiled(scratch, HERE.parents[1] / "examples" / "cuda_page_faults.cu")
    recorded = rows(example, "--steps", 300, flags=["--overhead", "10"])
    if "no-migrations" in recorded["notes"]:
        pytest.skip(recorded["notes"]["no-migrations"])
    kernels = sum(op["kind"] == "kernel" for op in recorded["ops"])
    uploaded = sum(op["bytes"] for op in recorded["ops"] if op["direction"] == "h2d")
    assert kernels < 200 and uploaded == pytest.approx(kernels * 32 * MIB, rel=0.1)


@pytest.mark.alone
@pytest.mark.parametrize("is_late", [False, True], ids=["allocated-first", "allocated-late"])
def test_migrations_come_after_each_attachment(start, restless_run, scratch, is_late):
    example = HERE.parents[1] / "examples" / "cuda_page_faults.cu"
    program = compiled(scratch, HERE / "programs" / "late_managed.cu" if is_late else example)
    job = start(*restless_run, "-o", "job.gpuwhy", program, "--steps", 150)
    assert job.report()["trace"]["lost_records"] == 0
    recorded = dumped(job.folder / "job.gpuwhy")
    if "CUPTI_ERROR" in recorded["notes"].get("no-migrations", ""):
        pytest.skip(recorded["notes"]["no-migrations"])
    kernels = sum(op["name"].startswith("soften") for op in recorded["ops"])
    uploaded = sum(op["bytes"] for op in recorded["ops"] if op["direction"] == "h2d")
    assert 30 < kernels < 130 and uploaded == pytest.approx(kernels * 32 * MIB, rel=0.1)
    assert len(recorded["memory"]) == 1


@pytest.mark.alone
def test_a_managed_variable_has_migrations_too(rows, streams):
    recorded = rows(streams, "variable", 3000)
    assert "no-migrations" in recorded["notes"] or any(op["migration"] for op in recorded["ops"])
