"""`report --from --to`, and jobs that become slower."""

import csv
import io

import pytest
from export_support import RECORDINGS, event, exported, recording, refusal, write_events
from fake_jobs import fake_machine, job
from product import PUBLIC_TRACES, gpuwhy, json_of
from schemas import valid

REAL_FILES = [*RECORDINGS.rglob("*.gpuwhy"), *PUBLIC_TRACES.glob("*.json.gz")]
REAL_FILES += PUBLIC_TRACES.glob("*.sqlite")
# It trains, and then adds a large product and a sleep to each step.
SLOWED_FILE = RECORDINGS / "failures" / "leak.gpuwhy"


def write_steps(path, kernel_times_us, name="gemm", **header):
    events, start = [], 0
    for length in kernel_times_us:
        events += [
            event("kernel", name, start, length),
            event("kernel", "add", start + length, 1000),
        ]
        start += length + 1000
    return write_events(path, events, **header)


@pytest.fixture
def slowed(tmp_path):
    """Steps of 10 ms for 2 s, and then of 20 ms for 2 s."""
    return write_steps(tmp_path / "slowed.json", [9000] * 200 + [19000] * 100)


def test_every_format_covers_the_range(slowed, tmp_path):
    part = ("report", slowed, "--from", 2.5, "--to", 3.5)
    report = valid("report", json_of(*part))
    assert report["time_range"] == {"from_s": 2.5, "to_s": 3.5}
    assert report["steps"]["mean_s"] == pytest.approx(0.02)
    for format in ("text", "markdown", "html"):
        assert b"from 2.5 s to 3.5 s" in exported(*part, "--format", format)
    rows = csv.DictReader(io.StringIO(exported(*part, "--format", "csv").decode()))
    assert sum(int(row["total_ns"]) for row in rows) == 1e9
    for name in ("part.pb", "part.testlog.json"):
        exported(*part, "-o", tmp_path / name)
        assert json_of("report", tmp_path / name) == report
    assert json_of("report", slowed)["time_range"] is None


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--from 3 --to 2", "later than --from"),
        ("--to 0", "later than --from"),
        ("--from=-1", "seconds since the start"),
        ("--to inf", "seconds since the start"),
        ("--from 1:30", "--from"),
        ("--from 60", "the run ends at 4.000 s"),
    ],
)
def test_a_bad_range_is_refused(slowed, tmp_path, flags, cause):
    (kept := tmp_path / "kept.md").write_text("kept")
    assert cause in refusal("report", slowed, "-o", kept, *flags.split())
    assert kept.read_text() == "kept"


def test_a_testlog_has_no_ranges(slowed, tmp_path):
    exported("report", slowed, "-o", tmp_path / "whole.pb")
    assert "is a testlog" in refusal("report", tmp_path / "whole.pb", "--from", 1)


def test_a_rank_that_ended_earlier_gets_a_note(tmp_path):
    for rank, steps in enumerate((100, 300)):
        write_steps(
            tmp_path / f"{rank}.json",
            [9000] * steps,
            distributedInfo={"rank": rank, "world_size": 2},
        )
    report = json_of("report", tmp_path, "--from", 2)
    assert [gpu["rank"] for gpu in report["gpus"]] == [1]
    assert [note["id"] for note in report["notes"]] == ["ended-before-range"]


@pytest.mark.parametrize("name", ["torch_dataloader", "healthy_resnet", "torch_item.windows"])
def test_a_part_of_a_steady_job_is_like_the_whole(name):
    whole = json_of("report", recording(name))
    loop = max(whole["phases"], key=lambda phase: phase["steps"] or 0)
    margin = (loop["end_s"] - loop["start_s"]) / 10
    flags = ("--from", loop["start_s"] + margin, "--to", loop["end_s"] - margin)
    part = valid("report", json_of("report", recording(name), *flags))
    assert part["steps"]["mean_s"] == pytest.approx(whole["steps"]["mean_s"], rel=0.1)
    utilization = whole["stats"]["gpu_utilization"]
    assert part["stats"]["gpu_utilization"] == pytest.approx(utilization, abs=0.05)
    assert [f["where"] for f in part["findings"][:1]] == [f["where"] for f in whole["findings"][:1]]


@pytest.mark.parametrize("file", sorted({*REAL_FILES} - {SLOWED_FILE}), ids=lambda file: file.name)
def test_no_example_became_slower(file):
    assert json_of("report", file)["slowdown"] is None


def test_a_real_job_that_became_slower_names_the_lines_that_it_added():
    lines = json_of("report", SLOWED_FILE)["slowdown"]["lines"]
    assert [line["where"] for line in lines] == ["failures.py:38", "failures.py:36"]
    assert lines[0]["after_s"] == pytest.approx(0.05, abs=0.002)


def test_every_format_tells_of_a_slowdown(slowed, tmp_path):
    report = valid("report", json_of("report", slowed))
    slowdown = report["slowdown"]
    figures = [slowdown[key] for key in ("at_s", "before_s", "after_s")]
    assert figures == pytest.approx([2, 0.01, 0.02])
    assert [kernel["name"] for kernel in slowdown["kernels"]] == ["gemm"]
    for format in ("text", "markdown", "html"):
        text = gpuwhy("report", slowed, "--format", format).stdout
        assert "Steps became 2.00× slower at 2.0 s: 10.0 ms → 20.0 ms" in text
        assert "by kernel: 9.00 ms → 19.0 ms" in text
    exported("report", slowed, "-o", tmp_path / "slowed.pb")
    assert json_of("report", tmp_path / "slowed.pb") == report
    assert "became-slower" in [note["id"] for note in json_of("diff", slowed, slowed)["notes"]]


def test_a_slower_kernels_name_stays_text(tmp_path):
    file = write_steps(tmp_path / "t.json", [9000] * 200 + [19000] * 100, "\x1b[2J<i>@all</i>")
    assert "\x1b" not in gpuwhy("report", file).stdout
    assert "<i>@all" not in gpuwhy("report", file, "--format", "html").stdout
    lines = gpuwhy("report", file, "--format", "markdown").stdout.splitlines()
    assert any(line.startswith("- by kernel") and line.endswith("</i>`") for line in lines)


def test_run_tells_of_a_slowdown(tmp_path):
    steps = "repeat 30 [ kernel gemm {} kernel update 1000 sync ]"
    script = job(f"init {steps.format(20000)} {steps.format(80000)}")
    result = gpuwhy("run", "-o", tmp_path / "job.gpuwhy", *script, env=fake_machine())
    assert "Steps became" in result.stderr
    assert json_of("report", tmp_path / "job.gpuwhy")["slowdown"]["kernels"][0]["name"] == "gemm"
