"""The trace for Perfetto, against the rows that it was made from."""

from collections import Counter

import pytest
from export_support import event, recording, refusal, write_events
from fake_jobs import record, rows_of
from perfetto_support import read_timeline, timeline_of
from product import gpuwhy, json_of

OPS = ("kernel", "copy", "memset")
US = 1000


def spans(slices):
    return Counter((each.start, each.end) for each in slices)


def row_spans(rows):
    return Counter((row["start"], row["end"]) for row in rows)


@pytest.fixture(scope="module")
def loader():
    return timeline_of(recording("torch_dataloader"))


def test_every_row_is_a_slice_with_its_exact_times(loader):
    rows = rows_of(recording("torch_dataloader"))
    assert len(rows["ops"]) > 5000
    assert spans(loader.of(*OPS)) == row_spans(rows["ops"])
    assert spans(loader.of("call")) == row_spans(rows["calls"])
    assert not loader.of("untraced")


def test_kernels_and_copies_add_up_to_the_report(loader):
    report = json_of("report", recording("torch_dataloader"))
    totals = Counter()
    for kernel in loader.of("kernel"):
        totals[kernel.details.get("kernel", kernel.name)] += kernel.end - kernel.start
    assert totals == {kernel["name"]: kernel["total_ns"] for kernel in report["kernels"]}
    uploaded = sum(s.details["bytes"] for s in loader.slices if s.name == "Copy host to device")
    assert uploaded == sum(c["bytes"] for c in report["copies"] if c["kind"] == "host-to-device")


def test_an_arrow_leads_from_each_launch_to_its_operation(loader):
    launches = {call.details.get("correlation"): call.start for call in loader.of("call")}
    launched = [op for op in loader.of(*OPS) if launches[op.details["correlation"]] <= op.start]
    assert len(loader.arrows) == len(launched) > 5000
    for call, op in loader.arrows:
        assert call.category == "call" and op.category in OPS
        assert call.details["correlation"] == op.details["correlation"]


def test_counters_have_the_units_that_they_name(loader):
    gpu = json_of("report", recording("torch_dataloader"))["gpus"][0]
    peaks = {key[1:]: max(value for _, value in values) for key, values in loader.counters.items()}
    assert peaks["GPU 0 allocated", "MiB"] * (1 << 20) == gpu["peak_allocated_bytes"]
    assert 100 * gpu["sm_active"] < peaks["SMs active", "%"] <= 100
    assert gpu["power_w"] < peaks["Power", "W"] < 700
    assert 2 < peaks["CPU use of the job", "cores"] <= 16


def test_a_reading_that_is_missing_has_no_track(tmp_path):
    scenario = "gpm=0;utilization=37;nvmlDeviceGetTemperature=3;nvmlDeviceGetTemperatureV=3"
    out = tmp_path / "job.pftrace"
    record(tmp_path, "init kernel gemm 100 sync sleep 300000", "--report", out, FAKE_NVML=scenario)
    timeline = read_timeline(out.read_bytes())
    values = {key[1]: {value for _, value in values} for key, values in timeline.counters.items()}
    assert values["Utilization (NVML)"] == {37}
    assert not {"SMs active", "Temperature"} & values.keys()
    assert [kernel.name for kernel in timeline.of("kernel")] == ["gemm"]


def test_overlapping_kernels_keep_their_own_times_side_by_side(tmp_path):
    times = {"a": (0, 100), "b": (50, 150), "inside": (60, 70), "c": (100, 120), "blip": (120, 120)}
    events = [event("kernel", name, start, end - start) for name, (start, end) in times.items()]
    kernels = timeline_of(write_events(tmp_path / "t.json", events)).of("kernel")
    assert {k.name: (k.start // US, k.end // US) for k in kernels} == times
    assert {(k.track, k.depth) for k in kernels} == {("GPU 0 stream 7", 0)}
    assert len({k.row for k in kernels}) == 3


def test_ranges_nest_unless_they_cross(tmp_path):
    times = {"inner": (0, 40), "outer": (0, 100), "last": (40, 100), "crossing": (90, 130)}
    events = [event("user_annotation", name, a, b - a) for name, (a, b) in times.items()]
    path = write_events(tmp_path / "t.json", [*events, event("kernel", "k", 5, 5)])
    ranges = timeline_of(path).of("range")
    assert {r.name: (r.start // US, r.end // US) for r in ranges} == times
    assert {r.name: r.depth for r in ranges} == {"outer": 0, "inner": 1, "last": 1, "crossing": 0}


def test_a_graph_has_one_arrow_and_an_operation_before_its_call_has_none(tmp_path):
    events = [event("cuda_runtime", "cudaGraphLaunch", 0, 5, correlation=1)]
    events += [event("kernel", name, at, 5, correlation=1) for name, at in (("a", 10), ("b", 20))]
    events += [event("kernel", "early", 30, 5, correlation=2)]
    events += [event("cuda_runtime", "cudaLaunchKernel", 31, 5, correlation=2)]
    arrows = timeline_of(write_events(tmp_path / "t.json", events)).arrows
    assert [(call.name, op.name) for call, op in arrows] == [("cudaGraphLaunch", "a")]


def test_time_between_windows_is_marked_as_the_report_counts_it(tmp_path):
    step = "kernel load 1 repeat 49 [ kernel layer 1 ] sync sleep 500"
    run = record(tmp_path, f"init repeat 1500 [ {step} ]", "--overhead", 3)
    timeline = timeline_of(tmp_path / "job.gpuwhy")
    holes = [hole for hole in timeline.of("untraced") if hole.track == "GPU 0 untraced"]
    assert {hole.name for hole in holes} == {"Untraced: between windows"}
    assert sum(hole.details["launches"] for hole in holes) == 75_000 - len(run["ops"])
    last_end = max(op["end"] for op in run["ops"])
    within_span = sum(max(0, min(hole.end, last_end) - hole.start) for hole in holes)
    reported = json_of("report", tmp_path / "job.gpuwhy")["gpus"][0]["untraced_ns"]
    assert within_span == pytest.approx(reported, rel=0.001, abs=US)
    assert "Threads untraced" in {hole.track for hole in timeline.of("untraced")}


def test_the_end_of_a_killed_job_is_marked(tmp_path):
    run = record(tmp_path, "init kernel a 100 sync sleep 1500000 raise 9", status=-9)
    holes = timeline_of(tmp_path / "job.gpuwhy").of("untraced")
    assert {(hole.track, hole.name) for hole in holes} == {
        ("GPU 0 untraced", "Untraced: records are missing"),
        ("Threads untraced", "Untraced: records are missing"),
    }
    assert holes[0].start == run["processes"][0]["whole_until"]


def test_a_cut_file_says_so(tmp_path):
    (tmp_path / "cut.gpuwhy").write_bytes(recording("torch_dataloader").read_bytes()[:60_000])
    assert any("cut or damaged" in note for note in timeline_of(tmp_path / "cut.gpuwhy").notes)


def test_a_range_cuts_slices_at_its_edges_and_says_so(loader):
    kernel = max(loader.of("kernel"), key=lambda each: each.end - each.start)
    start, end = kernel.start + 10, kernel.start + 500_000_000
    part = timeline_of(recording("torch_dataloader"), "--from", start / 1e9, "--to", end / 1e9)
    inside = [each for each in loader.slices if each.end > start and each.start < end]
    assert spans(part.slices) == Counter((max(s.start, start), min(s.end, end)) for s in inside)
    first = part.of("kernel")[0]
    assert first.details["whole_duration_ns"] == kernel.end - kernel.start
    for key, values in part.counters.items():
        before = [value for time, value in loader.counters[key] if time <= start]
        later = [(time, value) for time, value in loader.counters[key] if start < time < end]
        assert values == [(start, value) for value in before[-1:]] + later


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--format perfetto --from 5 --to 5", "later than --from"),
        ("--format perfetto --from=-1", "seconds since the start"),
        ("--format perfetto --to nan", "seconds since the start"),
        ("--format perfetto --from 5000", "nothing was recorded in that range"),
    ],
)
def test_a_bad_range_is_refused(flags, cause):
    assert cause in refusal("report", recording("cuda_download"), *flags.split())


def write_rank(folder, rank, **header):
    events = [event("cuda_runtime", "cudaLaunchKernel", 0, 5, correlation=1)]
    events += [event("kernel", f"k{rank}", 10, 5, correlation=1)]
    ranks = {"rank": rank, "world_size": 2}
    return write_events(folder / f"{rank}.json", events, distributedInfo=ranks, **header)


def test_ranks_share_one_clock_and_keep_their_own_processes(tmp_path):
    for rank, delay in ((0, 2_000_000), (1, 0)):
        write_rank(tmp_path, rank, baseTimeNanoseconds=1_700_000_000_000_000_000 + delay)
    timeline = timeline_of(tmp_path)
    assert {op.name: op.start for _, op in timeline.arrows} == {"k0": 2010 * US, "k1": 10 * US}
    assert all(f"rank {op.name[1]}" in call.process for call, op in timeline.arrows)
    assert len(set(timeline.pids)) == len(timeline.pids) >= 2
    assert [op.name for op in timeline_of(tmp_path, "--from", 0.001).of("kernel")] == ["k0"]


def test_ranks_without_a_common_clock_say_so(tmp_path):
    files = [write_rank(tmp_path, rank) for rank in (0, 1)]
    result = gpuwhy("report", *files, "-o", tmp_path / "all.pftrace")
    assert result.returncode == 0 and "no clock in common" in result.stderr
    kernels = read_timeline((tmp_path / "all.pftrace").read_bytes()).of("kernel")
    assert [kernel.start for kernel in kernels] == [10 * US, 10 * US]
