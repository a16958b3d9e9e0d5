"""Folders of recordings and traces as jobs and people leave them."""

import gzip
import json
import os
import re
import shutil
import signal

import pytest
from fake_jobs import fake_machine, job, running, wait_for_kernels
from product import SOURCE, gpuwhy, json_of
from rank_traces import rank_trace, write_rank

STEPS = "init repeat 20 [ kernel gemm 1000 kernel ncclDevKernel_AllReduce 1000 sync ]"
JAX = SOURCE / "tests/fuzz/seeds/trace"
JAX_RUN = "plugins/profile/2026_01_02_03_04_05"


def record(path, script=STEPS, **variables):
    path.parent.mkdir(parents=True, exist_ok=True)
    result = gpuwhy("run", "-o", path, *job(script), env=fake_machine(**variables))
    assert result.returncode == 0, result.stderr


def notes_of(report, kind):
    return [note["text"] for note in report["notes"] if note["id"] == kind]


def ranks_of(report):
    return [rank["rank"] for rank in report["ranks"]]


def refusal_of(*inputs):
    result = gpuwhy("report", *inputs)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def put(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)


@pytest.fixture(scope="module")
def recorded_ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    for rank in range(4):
        record(folder / f"rank-{rank}.gpuwhy", RANK=rank, WORLD_SIZE=4)
    return folder


@pytest.fixture
def ranks(recorded_ranks, tmp_path):
    return shutil.copytree(recorded_ranks, tmp_path / "ranks")


def test_a_whole_job_has_no_note_on_its_files(ranks):
    report = json_of("report", ranks)
    assert (ranks_of(report), report["complete"]) == ([0, 1, 2, 3], True)
    assert not notes_of(report, "missing-ranks")


@pytest.mark.parametrize(
    ("lost", "named"), [([2], "rank 2"), ([3], "rank 3"), ([0, 1], "ranks 0-1")]
)
def test_missing_ranks_are_named(ranks, lost, named):
    for rank in lost:
        (ranks / f"rank-{rank}.gpuwhy").unlink()
    [note] = notes_of(json_of("report", ranks), "missing-ranks")
    assert f"missing {named}: the files hold {4 - len(lost)} of the job's 4 ranks" in note


@pytest.mark.parametrize(
    ("rank", "size"),
    [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
        ("SLURM_PROCID", "SLURM_NTASKS"),
    ],
)
def test_each_launcher_gives_the_size_of_its_job(tmp_path, rank, size):
    for number in range(2):
        record(tmp_path / f"{number}.gpuwhy", **{rank: number, size: 3})
    assert "missing rank 2:" in notes_of(json_of("report", tmp_path), "missing-ranks")[0]


def test_a_batch_script_is_no_rank_of_the_tasks_that_it_asked_for(tmp_path):
    record(tmp_path / "job.gpuwhy", SLURM_PROCID=0, SLURM_NTASKS=8)
    assert not notes_of(json_of("report", tmp_path), "missing-ranks")


@pytest.mark.parametrize("kept", [0, 5, 16, 100, 0.5, -1])
def test_an_empty_or_cut_file_is_named_and_the_other_ranks_are_reported(ranks, kept):
    path = ranks / "rank-2.gpuwhy"
    whole = path.read_bytes()
    path.write_bytes(whole[: int(kept * len(whole)) if 0 < kept < 1 else kept])
    report = json_of("report", ranks)
    assert {0, 1, 3} <= set(ranks_of(report))
    assert not report["complete"]
    [note] = notes_of(report, "unreadable-file") + notes_of(report, "incomplete")
    assert "rank-2.gpuwhy" in note
    assert json_of("report", *sorted(ranks.iterdir())) == report


def test_perfetto_gets_the_other_ranks_too(ranks, tmp_path):
    (ranks / "rank-2.gpuwhy").write_bytes(b"")
    result = gpuwhy("report", ranks, "-o", tmp_path / "job.pftrace")
    assert (result.returncode, result.stderr) == (
        0,
        "gpuwhy: Passed over rank-2.gpuwhy: it is empty.\n",
    )
    trace = (tmp_path / "job.pftrace").read_bytes()
    assert [f"rank {rank}".encode() in trace for rank in range(4)] == [True, True, False, True]


def test_a_packed_rank_is_read_and_counts_once(ranks):
    expected = json_of("report", ranks)["kernels"]
    for rank in (1, 2):
        path = ranks / f"rank-{rank}.gpuwhy"
        path.with_suffix(".gpuwhy.gz").write_bytes(gzip.compress(path.read_bytes()))
    (ranks / "rank-2.gpuwhy").unlink()
    assert json_of("report", ranks)["kernels"] == expected


def test_a_mistyped_name_and_a_folder_with_nothing_to_read_are_errors(ranks):
    assert "No such file" in refusal_of(ranks / "rank-0.gpuwhy", ranks / "rnak-1.gpuwhy")
    for path in ranks.iterdir():
        path.write_bytes(b"")
    assert "rank-0.gpuwhy: it is empty" in refusal_of(ranks)


def test_recordings_of_different_commands_are_refused_with_a_list(tmp_path):
    for name in ("train", "evaluate", "serve"):
        record(tmp_path / f"{name}.gpuwhy", f"init kernel {name} 1000 sync")
    lines = refusal_of(tmp_path).splitlines()
    assert "3 different commands" in lines[0]
    for line, name in zip(lines[1:4], ("evaluate", "serve", "train"), strict=True):
        assert line.strip().startswith(f"{name}.gpuwhy: ") and f"kernel {name} 1000" in line


def test_runs_of_one_command_that_follow_each_other_are_refused_with_a_list(tmp_path):
    files = [tmp_path / "first.gpuwhy", tmp_path / "second.gpuwhy"]
    for path in files:
        record(path)
    assert "2 runs:\n  first.gpuwhy\n  second.gpuwhy\n" in re.sub(
        "\n +", "\n  ", refusal_of(tmp_path)
    )
    assert notes_of(json_of("report", *files), "separate-runs")


def test_recordings_without_ranks_that_ran_side_by_side_are_one_job(tmp_path):
    script = f"{STEPS} say ready await go"
    with running(tmp_path, script) as one, running(tmp_path, script, output="2.gpuwhy") as other:
        (tmp_path / "go").touch()
        assert (one.wait(), other.wait()) == (0, 0)
    assert len(json_of("report", tmp_path)["gpus"]) == 2


def test_traces_without_ranks_of_different_times_get_a_note(tmp_path):
    for pid, start in [(1, 1.7e18), (2, 1.7e18 + 60e9)]:
        trace = json.loads(rank_trace(0).replace('"pid": 1', f'"pid": {pid}'))
        content = {"baseTimeNanoseconds": int(start), "traceEvents": trace["traceEvents"]}
        (tmp_path / f"{pid}.json").write_text(json.dumps(content))
    assert notes_of(json_of("report", tmp_path), "separate-runs")


def test_the_ranks_of_one_job_may_have_different_arguments(tmp_path):
    for rank in range(2):
        record(tmp_path / f"{rank}.gpuwhy", f"{STEPS} sleep {rank}", RANK=rank, WORLD_SIZE=2)
    assert ranks_of(json_of("report", tmp_path)) == [0, 1]


def test_traces_in_a_nested_folder_are_read_and_other_files_get_a_note(tmp_path):
    for rank in range(2):
        write_rank(tmp_path / f"log/run/worker{rank}.pt.trace.json.gz", rank)
    expected = json_of("report", *sorted(tmp_path.glob("log/run/*")))
    assert json_of("report", tmp_path) == expected
    (tmp_path / "config.json").write_text('{"lr": 0.1}')
    (tmp_path / "log/run/losses.json").write_text('[{"loss": 2.5}]')
    (tmp_path / "log/run/stdout.txt").write_text("done")
    (tmp_path / "log/loop").symlink_to(tmp_path)
    (tmp_path / "log/latest").symlink_to("run")
    report = json_of("report", tmp_path)
    named = [note.split(":")[0] for note in notes_of(report, "other-file")]
    assert named == ["Passed over config.json", "Passed over log/run/losses.json"]
    assert report | {"notes": []} == expected | {"notes": []}


def test_the_folders_of_a_jobs_hosts_are_one_job(tmp_path):
    for rank, host in enumerate(("ada", "bob", "cyd")):
        write_rank(tmp_path / host / "trace.json", rank)
    (tmp_path / "cyd/trace.json").write_text("")
    report = json_of("report", tmp_path)
    assert ranks_of(report) == [0, 1]
    assert notes_of(report, "unreadable-file") == ["Passed over cyd/trace.json: it is empty."]


@pytest.mark.parametrize("second", ["iteration_20", "old/iteration_20"])
def test_the_folders_of_several_runs_are_refused_with_a_list(tmp_path, second):
    for run in ("iteration_10", second):
        write_rank(tmp_path / run / "rank0_trace.json", 0)
    listed = [line.strip() for line in refusal_of(tmp_path).splitlines()[1:3]]
    assert listed == [str(tmp_path / "iteration_10"), str(tmp_path / second)]


def test_a_jax_profile_and_the_json_made_of_it_count_once(tmp_path):
    put(JAX / "jax.xplane.pb", tmp_path / JAX_RUN / "ada.xplane.pb")
    expected = json_of("report", tmp_path / JAX_RUN / "ada.xplane.pb")
    assert expected["kernels"]
    assert json_of("report", tmp_path) == expected
    for name in ("ada.trace.json.gz", "perfetto_trace.json.gz"):
        put(JAX / "jax.trace.json.gz", tmp_path / JAX_RUN / name)
        for inputs in ([tmp_path], sorted((tmp_path / JAX_RUN).iterdir())):
            report = json_of("report", *inputs)
            assert report | {"notes": []} == expected | {"notes": []}
            assert name in notes_of(report, "same-run")[0]


def test_the_json_stands_in_for_a_cut_jax_profile(tmp_path):
    put(JAX / "jax.trace.json.gz", tmp_path / "ada.trace.json.gz")
    expected = json_of("report", tmp_path)
    (tmp_path / "ada.xplane.pb").write_bytes((JAX / "jax.xplane.pb").read_bytes()[:3000])
    report = json_of("report", tmp_path)
    assert report | {"notes": []} == expected | {"notes": []}
    assert "ada.xplane.pb" in notes_of(report, "other-file")[0]


@pytest.mark.parametrize(
    ("second", "is_one_run"),
    [
        ("2026_01_02_03_04_06/bob", True),
        ("2026_01_02_03_04_06/ada", False),
        ("2026_01_03_03_04_05/bob", False),
    ],
)
def test_jax_folders_are_one_run_if_other_hosts_wrote_them_at_once(tmp_path, second, is_one_run):
    put(JAX / "jax.xplane.pb", tmp_path / JAX_RUN / "ada.xplane.pb")
    one_host = len(json_of("report", tmp_path)["gpus"])
    put(JAX / "jax.xplane.pb", tmp_path / f"plugins/profile/{second}.xplane.pb")
    if is_one_run:
        assert len(json_of("report", tmp_path)["gpus"]) == 2 * one_host
    else:
        assert "several runs" in refusal_of(tmp_path)


def test_a_recording_is_still_running_until_its_writer_is_gone(tmp_path):
    path = tmp_path / "job.gpuwhy"
    with running(tmp_path, f"{STEPS} say ready await never") as run:
        wait_for_kernels(path, 40)
        text = gpuwhy("report", path).stdout
        assert "still running" in text and "damaged" not in text
        assert not json_of("report", tmp_path)["complete"]
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    text = gpuwhy("report", path).stdout
    assert "cut or damaged" in text and "still running" not in text
