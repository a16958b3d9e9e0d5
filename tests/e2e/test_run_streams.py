"""What a job's calls wait for, what its uploads hold, and the pages that the driver moves."""

from collections import Counter

import pytest
from fake_jobs import record, record_restlessly

both_cuptis = pytest.mark.parametrize("cuda", [12040, 13000])
MIB = 1 << 20
# CUPTI's counters and causes.
TO_GPU, TO_HOST, TO_PEER = 1, 2, 8
ASKED, TOUCHED, NEARBY, EVICTED = 1, 2, 3, 4
MANAGED = "buffer m managed 4096"
BUSY_STEP = "repeat 49 [ kernel layer 1 ] kernel update 1 stream-sync sleep 500"


def in_a_pause(run, row):
    return any(hole["start"] < row["start"] < hole["end"] for hole in run["holes"])


@both_cuptis
def test_dependencies_have_the_streams_and_correlations_of_the_work(tmp_path, cuda):
    step = (
        "stream 2 kernel load 300 record 0 stream 3 stream-wait 0 kernel use 50 record 1 "
        "event-sync 1 stream-sync sync"
    )
    run = record(tmp_path, f"init repeat 20 [ {step} ]", FAKE_CUDA_VERSION=cuda)
    load, use = run["ops"][:2]
    first, second = run["dependencies"][0]["event"], run["dependencies"][2]["event"]
    assert 0 != first != second != 0 and load["stream"] != use["stream"]
    calls = {call["correlation"]: call for call in run["calls"]}
    rows = sorted(run["ops"] + run["dependencies"], key=lambda row: row["correlation"])
    assert [(row["kind"], row["stream"], row.get("event")) for row in rows] == [
        ("kernel", load["stream"], None),
        ("event_record", load["stream"], first),
        ("stream_wait", use["stream"], first),
        ("kernel", use["stream"], None),
        ("event_record", use["stream"], second),
        ("event_sync", 0, second),
        ("stream_sync", use["stream"], 0),
        ("device_sync", 0, 0),
    ] * 20
    for row in run["dependencies"]:
        if row["kind"].endswith("sync"):
            call = calls[row["correlation"]]
            assert call["kind"] == "sync" and call["start"] - 1e6 < row["start"] < call["end"] + 1e6


@pytest.mark.parametrize("stream", [0, 1], ids=["legacy", "per-thread"])
def test_a_default_stream_has_the_number_of_its_kernels(tmp_path, stream):
    run = record(tmp_path, f"init stream {stream} kernel k 5 record 0 stream-wait 0 stream-sync")
    assert [row["stream"] for row in run["dependencies"]] == [run["ops"][0]["stream"]] * 3


def test_captured_failed_and_polling_calls_are_no_dependencies(tmp_path):
    captured = "capture [ record 0 stream-wait 0 send a ]"
    run = record(
        tmp_path, f"init buffer a pinned {MIB} stream 2 {captured} wild-record poll 0 sync"
    )
    assert [row["kind"] for row in run["dependencies"]] == ["device_sync"]
    assert run["uploads"] == []


def test_loses_no_dependency_from_several_threads(tmp_path):
    run = record(tmp_path, "init threads 4 [ repeat 10000 [ record 0 ] ] kernel k 1")
    assert len({row["correlation"] for row in run["dependencies"]}) == 40_000


def test_nothing_of_this_is_recorded_between_trace_windows(tmp_path):
    step = f"record 0 send a migrate {TO_GPU} {TOUCHED} 4096 {BUSY_STEP}"
    script = f"init {MANAGED} buffer a pinned {MIB} repeat 2500 [ {step} ]"
    run = record(tmp_path, script, "--overhead", 10, FAKE_CUPTI_BUSY_PAGES=1)
    migrations = [op for op in run["ops"] if op["migration"]]
    records = [row for row in run["dependencies"] if row["kind"] == "event_record"]
    for rows in (migrations, records, run["uploads"]):
        assert 300 < len(rows) < 2400
        assert not [row for row in rows if in_a_pause(run, row)]
    # A window's first upload has nothing to be compared with.
    assert Counter(row["repeat"] for row in run["uploads"])["new"] == 1


def verdicts(tmp_path, script):
    buffers = " ".join(
        f"buffer {name} {kind} {4 * MIB}"
        for name, kind in {"a": "pageable", "b": "pageable", "p": "pinned", "q": "pinned"}.items()
    )
    run = record(tmp_path, f"init {buffers} {script} sync", FAKE_CUDA_DEVICES=2)
    uploads = {op["correlation"] for op in run["ops"] if op["direction"] == "h2d"}
    assert {row["correlation"] for row in run["uploads"]} <= uploads
    return [row["repeat"] for row in run["uploads"]]


NEW, SAME, BACK = "new", "unchanged", "round_trip"
UPLOADS = {
    "constant": ("fill a 1 repeat 4 [ send a ]", [NEW, SAME, SAME, SAME]),
    "constant zeros": ("repeat 3 [ send p ]", [NEW, SAME, SAME]),
    "constant, staged": ("fill a 1 stage a p send p stage a q send q", [NEW, SAME]),
    "zeros at other addresses": ("repeat 2 [ send a send b ]", [NEW] * 4),
    "cycling buffers": ("fill a 1 fill b 2 repeat 2 [ send a send b ]", [NEW] * 4),
    "cycling in one buffer": ("repeat 2 [ fill p 1 send p fill p 2 send p ]", [NEW] * 4),
    "first word changes": ("repeat 3 [ change a 0 8 send a ]", [NEW] * 3),
    "last word changes": (f"repeat 3 [ change a {4 * MIB - 8} 8 send a ]", [NEW] * 3),
    "a sixteenth changes": (f"repeat 20 [ change a 1000000 {MIB // 4} send a ]", [NEW] * 20),
    "sent to two GPUs": ("fill a 1 send a device 1 send a", [NEW, NEW]),
    "round trip": ("repeat 3 [ fetch a send a ]", [BACK] * 3),
    "round trip, staged": ("repeat 2 [ fetch a stage a p send p ]", [BACK] * 2),
    "round trip of several": ("fetch a fetch b send a send b", [BACK] * 2),
    "one trip, then constant": ("fetch a send a send a", [BACK, SAME]),
    "changed on the host": ("repeat 2 [ fetch a change a 0 8 send a ]", [NEW] * 2),
    "pinned, stream sync": ("fetch p stream-sync send p", [BACK]),
    "pinned, device sync": ("fetch p sync send p", [BACK]),
    "pinned, event sync": ("fetch p record 0 event-sync 0 send p", [BACK]),
    "pinned, changed": ("fetch p stream-sync change p 0 8 sync send p", [NEW]),
    "pinned, still on its way": ("send p fetch p send p", [NEW]),
    "pinned, changed after a poll": ("fetch p record 0 poll 0 change p 0 8 sync send p", []),
    "pinned, changed after another wait": (
        "fetch p stream 2 stream-sync change p 0 8 sync send p",
        [],
    ),
    "small": ("buffer s pinned 4096 send s send s", []),
    "managed": (f"buffer m managed {MIB} send m send m", []),
    "unreadable": (f"buffer u unreadable {MIB} send u send u", []),
}


@pytest.mark.parametrize(("script", "expected"), UPLOADS.values(), ids=UPLOADS)
def test_tells_repeated_uploads_from_new_data(tmp_path, script, expected):
    assert verdicts(tmp_path, script) == expected


def test_a_small_part_that_keeps_changing_is_seen_sooner_or_later(tmp_path):
    seen = Counter(verdicts(tmp_path, "repeat 200 [ change a 1000000 32768 send a ]"))
    assert 20 < seen[NEW] < 100


def test_checks_a_bounded_number_of_uploads(tmp_path):
    run = record(tmp_path, f"init buffer a pinned {MIB} repeat 5000 [ send a ] sync")
    assert 512 <= len(run["uploads"]) <= 512 + 100 * run["wall"] / 1e9
    assert Counter(row["repeat"] for row in run["uploads"])["new"] == 1


@both_cuptis
def test_migrations_are_copies_with_their_cause(tmp_path, cuda):
    moves = [(TO_GPU, TOUCHED), (TO_GPU, NEARBY), (TO_GPU, ASKED), (TO_HOST, TOUCHED)]
    moves += [(TO_HOST, EVICTED), (TO_PEER, TOUCHED)]
    script = " ".join(f"migrate {counter} {cause} 65536 sleep 10" for counter, cause in moves)
    flags = ["--allow-gpu-metrics=false"]
    script = f"init device 1 {MANAGED} {script}"
    run = record(tmp_path, script, *flags, FAKE_CUDA_VERSION=cuda, FAKE_CUDA_DEVICES=2)
    assert [(op["direction"], op["migration"]) for op in run["ops"]] == [
        ("h2d", "fault"),
        ("h2d", "fault"),
        ("h2d", "other"),
        ("d2h", "fault"),
        ("d2h", "other"),
        ("p2p", "fault"),
    ]
    fields = {(op["kind"], op["bytes"], op["correlation"], op["stream"]) for op in run["ops"]}
    assert fields == {("copy", 65536, 0, 0)}
    assert [gpu["uuid"][-2:] for gpu in run["gpus"]] == ["01"]
    assert "no-migrations" not in run["notes"] and run["holes"] == []


def test_a_job_that_moves_many_pages_is_traced_in_windows(tmp_path):
    step = f"kernel k 1 repeat 500 [ migrate {TO_GPU} {TOUCHED} 4096 ] sync sleep 2000"
    run = record(tmp_path, f"init {MANAGED} repeat 500 [ {step} ]", "--overhead", 0.01)
    kinds = Counter(op["kind"] for op in run["ops"])
    assert kinds["kernel"] + sum(hole["launches"] for hole in run["holes"]) == 500
    assert 40_000 <= kinds["copy"] < 200_000


PAGING_STEPS = f"repeat 20 [ kernel k 200 migrate {TO_GPU} {TOUCHED} 4096 sync sleep 31000 ]"
# The tracer's first flush is then over, and its first window too.
FIRST_WINDOW = "sleep 120000 kernel first 200 sync"


@pytest.mark.parametrize("flags", [[], ["--no-detach"]])
@pytest.mark.parametrize("start", [f"{MANAGED} {FIRST_WINDOW}", f"{FIRST_WINDOW} {MANAGED}"])
def test_later_trace_windows_have_migrations_too(tmp_path, start, flags):
    run = record_restlessly(tmp_path, f"init {start} {PAGING_STEPS}", *flags)
    kernels = sum(op["name"] == "k" for op in run["ops"])
    assert 5 <= kernels < 20 and run["notes"] == {}
    assert sum(bool(op["migration"]) for op in run["ops"]) == pytest.approx(kernels, abs=1)
    # The tracer's own allocations are not the job's.
    assert len(run["memory"]) <= 1
    assert sum("Managed" in call["name"] for call in run["calls"]) <= 1


def test_later_trace_windows_without_migrations_are_noted(tmp_path, monkeypatch):
    out_of_memory = "2"
    monkeypatch.setenv("FAKE_CUDA_TRACERS_RESULT", out_of_memory)
    run = record_restlessly(tmp_path, f"init {MANAGED} {FIRST_WINDOW} {PAGING_STEPS}")
    assert "later trace windows" in run["notes"]["no-migrations"]
    assert sum(op["name"] == "k" for op in run["ops"]) >= 5


def test_a_managed_variable_is_reason_enough_to_watch_migrations(tmp_path):
    step = f"kernel k 1 migrate {TO_GPU} {TOUCHED} 4096 sleep 10000"
    run = record(tmp_path, f"init managed-variable repeat 100 [ {step} ]")
    assert any(op["migration"] for op in run["ops"])


@pytest.mark.parametrize("managed", [MANAGED, ""])
def test_a_refusal_of_migrations_is_noted_only_for_a_job_with_managed_memory(tmp_path, managed):
    unified_memory_counter = 25
    script = f"init {managed} kernel k 5 sync"
    run = record(tmp_path, script, FAKE_CUPTI_REFUSE_KIND=unified_memory_counter)
    assert ("no-migrations" in run["notes"]) == bool(managed)
    assert (len(run["ops"]), run["holes"]) == (1, [])


def test_migrations_are_kept_from_the_jobs_profiler_and_resume_after_it(tmp_path):
    move = f"migrate {TO_GPU} {TOUCHED}"
    theirs = f"profiler start {move} 1 kernel theirs 5 sync profiler stop"
    script = f"load libprofiler.so init {MANAGED} kernel a 5 sync {theirs} kernel b 5 sleep 100"
    run = record(tmp_path, f"{script} {move} 2 sync")
    assert [op["bytes"] for op in run["ops"] if op["migration"]] == [2]


def test_decompression_is_gpu_work(tmp_path):
    run = record(tmp_path, "init repeat 3 [ decompress 5000 ] sync")
    calls = {call["correlation"]: call["name"] for call in run["calls"]}
    assert [(op["kind"], op["bytes"], calls[op["correlation"]]) for op in run["ops"]] == [
        ("copy", 5000, "cuMemBatchDecompressAsync")
    ] * 3
    assert "unseen-work" not in run["notes"]


def test_decompression_that_cupti_cannot_trace_is_noted(tmp_path):
    run = record(tmp_path, "init decompress 5000 kernel k 5 sync", FAKE_CUDA_VERSION=12040)
    assert "decompression" in run["notes"]["unseen-work"]
    assert len(run["ops"]) == 1
