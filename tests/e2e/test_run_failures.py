"""Whatever befalls the job, the tracer or `run`, the job is unharmed and the recording is true."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from fake_jobs import (
    FAKES,
    MS,
    TRACER,
    fake_machine,
    job,
    names,
    record,
    rows_of,
    running,
    wait_for_kernels,
)
from product import GPUWHY, gpuwhy, json_of

WORK = "init repeat 10 [ kernel k 100 ] sync"
LISTED_BY_NVML = ["sh", "-c", 'echo processes=$$:4096 >new; mv new nvml; exec "$@"', "sh"]


def untraced_from(run):
    times = [hole["start"] for hole in run["holes"]]
    times += [process["whole_until"] for process in run["processes"]]
    return min(time for time in times if time is not None)


def test_a_job_that_fails_gets_its_report(tmp_path):
    run = record(tmp_path, f"{WORK} exit 3", status=3)
    assert (run["complete"], run["exit_code"], len(run["ops"]), run["holes"]) == (True, 3, 10, [])
    assert "exit 3" in run["stderr"] and "GPU Utilization" in run["stderr"]


@pytest.mark.parametrize(
    ("ending", "status"), [("_exit 4", 4), ("raise 9", -9), ("raise 11", -11), ("exec [ ]", 0)]
)
def test_a_sudden_end_keeps_what_came_before_and_marks_the_tail(tmp_path, ending, status):
    with running(tmp_path, f"{WORK} say ready await go kernel last 5 {ending}") as process:
        wait_for_kernels(tmp_path / "job.gpuwhy", 10)
        (tmp_path / "go").touch()
        assert "GPU Utilization" in process.communicate()[1]
    run = rows_of(tmp_path / "job.gpuwhy")
    assert process.returncode == status
    assert run["exit_code"] == (status if status >= 0 else 128 - status)
    assert names(run["ops"])["k"] == 10
    assert run["ops"][0]["start"] < untraced_from(run) < run["wall"]


@pytest.mark.parametrize("cuda", [12040, 13000])
def test_a_gpu_that_never_drains_still_yields_its_records(tmp_path, cuda):
    # The host stays ahead, so every flush finds a running kernel in the newest buffer.
    script = "init kernel k 50000 repeat 500 [ kernel k 1500 sleep 1000 ] raise 9"
    run = record(tmp_path, script, status=-9, FAKE_CUDA_VERSION=cuda)
    assert 100 < len(run["ops"]) < 501
    assert untraced_from(run) < run["wall"]


def test_a_kernel_still_running_at_exit_is_counted_as_lost(tmp_path):
    run = record(tmp_path, f"{WORK} kernel endless 60000000")
    assert names(run["ops"]) == {"k": 10}
    assert [(hole["reason"], hole["lost_records"]) for hole in run["holes"]] == [("dropped", 1)]
    assert json_of("report", tmp_path / "job.gpuwhy")["trace"]["lost_records"] == 1


def test_ctrl_c_ends_the_job_and_still_gives_the_report(tmp_path):
    with running(tmp_path, f"{WORK} say ready await never") as process:
        wait_for_kernels(tmp_path / "job.gpuwhy", 10)
        os.killpg(process.pid, signal.SIGINT)
        assert "GPU Utilization" in process.communicate()[1]
    assert process.returncode == -signal.SIGINT
    run = rows_of(tmp_path / "job.gpuwhy")
    assert (run["complete"], run["signal"], len(run["ops"])) == (True, 2, 10)


def test_the_job_outlives_a_killed_run_whose_file_reads_up_to_the_cut(tmp_path):
    rest = "repeat 300 [ kernel k 1 sleep 1000 ] sync say done"
    with running(tmp_path, f"{WORK} say ready await go {rest}") as process:
        wait_for_kernels(tmp_path / "job.gpuwhy", 10)
        process.kill()
        process.wait()
        (tmp_path / "go").touch()
        assert process.communicate() == ("done\n", "")
    report = json_of("report", tmp_path / "job.gpuwhy")
    assert (report["complete"], report["gpus"][0]["kernel_count"]) == (False, 10)


def test_a_stalled_run_costs_records_which_are_counted_and_never_blocks_the_job(tmp_path):
    flood = "repeat 40 [ graph node 10000 0 ]"
    script = f"init say ready await go {flood} sync sleep 300000 say done await end"
    with running(tmp_path, script, "--trace", "full") as process:
        process.send_signal(signal.SIGSTOP)
        (tmp_path / "go").touch()
        assert process.stdout.readline() == "done\n"
        process.send_signal(signal.SIGCONT)
        (tmp_path / "end").touch()
        process.communicate()
    report = json_of("report", tmp_path / "job.gpuwhy")
    kept, lost = report["gpus"][0]["kernel_count"], report["trace"]["lost_records"]
    assert kept > 0 and lost > 0
    assert 400_000 <= kept + lost <= 400_100  # Calls are records too.


def test_a_full_disk_leaves_the_job_alone(tmp_path):
    result = gpuwhy("run", "-o", "/dev/full", *job(f"{WORK} say done exit 5"), env=fake_machine())
    assert (result.returncode, result.stdout) == (5, "done\n")
    assert "No space left on device" in result.stderr


def test_a_disk_that_fills_midway_leaves_a_readable_start(tmp_path):
    result = gpuwhy(
        *("run", "-o", tmp_path / "job.gpuwhy"),
        *job("init repeat 20000 [ kernel k 1 ] sync say done"),
        env=fake_machine(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert (result.returncode, result.stdout) == (0, "done\n")
    assert "is incomplete" in result.stderr
    assert json_of("report", tmp_path / "job.gpuwhy")["complete"] is False


def test_waits_only_briefly_for_a_child_that_outlives_the_job(tmp_path):
    child = f"close-output {WORK} touch started await end"
    try:
        run = record(tmp_path, f"fork [ {child} ] await started")
    finally:
        (tmp_path / "end").touch()
    assert len(run["ops"]) == 10
    assert run["processes"][0]["ended"] is None
    assert "child-outlived-job" in run["notes"] and run["wall"] > 2000 * MS


def test_without_cupti_the_job_runs_and_the_report_has_counters_and_the_remedy(tmp_path):
    (tmp_path / "broken.so").write_text("not a library")
    command = LISTED_BY_NVML + job(f"{WORK} sleep 500000 say done")
    (tmp_path / "nvml").touch()
    flags = ["--cupti", "broken.so", "--metrics-interval-ms", "50"]
    run = record(tmp_path, command, *flags, FAKE_NVML_FILE=tmp_path / "nvml")
    assert (run["stdout"], run["ops"]) == ("done\n", [])
    assert "--cupti" in run["notes"]["no-cupti"]
    assert "Cannot trace kernels" in run["stderr"]
    assert json_of("report", tmp_path / "job.gpuwhy")["stats"]["gpu_utilization"] == 0.5


@pytest.mark.parametrize(
    ("script", "variables", "reason"),
    [
        ("", {"FAKE_CUDA_VERSION": 11080}, "older than CUDA 12"),
        ("load libcupti.so.13", {"FAKE_CUDA_VERSION": 12040}, "CUPTI_ERROR_NOT_INITIALIZED"),
        ("", {"FAKE_CUPTI_REFUSE_KIND": 2}, "enabling records"),
    ],
)
def test_an_unusable_cupti_gives_no_half_trace(tmp_path, script, variables, reason):
    run = record(tmp_path, f"{script} {WORK}", **variables)
    assert reason in run["notes"]["no-cupti"]
    assert run["ops"] == [] and len(run["holes"]) == 1


def test_says_how_to_install_a_cupti_that_is_nowhere(tmp_path):
    run = record(tmp_path, WORK, FAKE_CUDA_VERSION=12040, LD_LIBRARY_PATH="")
    note = run["notes"].get("no-cupti", "CUPTI_ERROR")
    if "CUPTI_ERROR" in note:
        pytest.skip("this machine has a CUPTI 12")
    assert "libcupti.so.12 was not found" in note and "nvidia-cuda-cupti-cu12" in note


def test_a_process_that_sends_nonsense_spoils_no_other(tmp_path):
    program = f"""
import os, socket, subprocess
with socket.socket(socket.AF_UNIX) as channel:
    channel.connect("\\0" + os.environ["GPUWHY_SOCKET"])
    channel.sendall(bytes([255]) * 64)
subprocess.run({job(WORK)})"""
    run = record(tmp_path, [sys.executable, "-c", program])
    assert "trace-rejected" in run["notes"]
    assert len(run["ops"]) == 10


def test_gives_way_to_an_earlier_subscriber(tmp_path):
    run = record(tmp_path, f"subscribe libcupti.so.13 {WORK} say done")
    assert (run["stdout"], run["ops"]) == ("done\n", [])
    assert "other-profiler" in run["notes"]
    assert [hole["reason"] for hole in run["holes"]] == ["other_profiler"]


def test_notices_a_profiler_that_takes_the_records_over(tmp_path):
    later = "take-over repeat 50 [ kernel theirs 5 sleep 10000 ]"
    run = record(tmp_path, f"look-up libcupti.so.13 {WORK} sleep 400000 {later}")
    assert names(run["ops"])["k"] == 10
    [hole] = run["holes"]
    assert hole["reason"] == "other_profiler"
    assert hole["end"] - hole["start"] >= 500 * MS


def test_gives_the_records_to_a_profiler_that_opens_cupti_later(tmp_path):
    later = "look-up libcupti.so.13 take-over repeat 50 [ kernel theirs 5 ]"
    run = record(tmp_path, f"{WORK} {later}")
    assert names(run["ops"]) == {"k": 10}
    assert sum(h["launches"] for h in run["holes"] if h["reason"] == "other_profiler") == 50


def test_leaves_cupti_to_a_later_subscriber_of_the_second_kind(tmp_path):
    profile = "profiler start repeat 50 [ kernel theirs 5 ] sync profiler stop"
    later = f"load libprofiler.so profiler subscribe_v2 {profile} kernel after 5 sleep 300000"
    run = record(tmp_path, f"{WORK} sleep 300000 {later}")
    assert (run["stdout"], names(run["ops"])) == ("50 kernels, 100 callbacks\n", {"k": 10})
    assert "took over" in run["notes"]["other-profiler"]
    assert max(hole["end"] - hole["start"] for hole in run["holes"]) >= 300 * MS


XLA_PROFILE = (
    "profiler subscribe_as_xla profiler start repeat 50 [ kernel theirs 5 ] sync profiler stop "
    "repeat 20 [ kernel after 100 sleep 1000 ] sync"
)


def test_tracing_resumes_after_xlas_subscriber_of_the_second_kind(tmp_path):
    run = record(tmp_path, f"{WORK} load libprofiler.so {XLA_PROFILE}")
    assert run["stdout"] == "50 kernels, 100 callbacks\n"
    assert names(run["ops"]) == {"k": 10, "after": 19}
    assert sum(hole["launches"] for hole in run["holes"]) == 51


def test_leaves_cupti_to_xla_where_mosaics_profiler_may_join_it(tmp_path):
    mosaic = shutil.copy(FAKES / "libprofiler.so", tmp_path / "_mosaic_gpu_ext.so")
    run = record(tmp_path, f"{WORK} sleep 300000 load {mosaic} load libprofiler.so {XLA_PROFILE}")
    assert (run["stdout"], names(run["ops"])) == ("50 kernels, 100 callbacks\n", {"k": 10})
    assert "took over" in run["notes"]["other-profiler"]


def test_passes_on_the_reason_for_which_cupti_shut_down(tmp_path):
    run = record(tmp_path, f"{WORK} sleep 300000 kernel fatal 5 sleep 300000")
    assert run["notes"]["cupti-failed"].endswith("It said: no room")
    assert "other-profiler" not in run["notes"] and names(run["ops"]) == {"k": 10}
    [hole] = run["holes"]
    assert hole["end"] - hole["start"] >= 300 * MS


@pytest.mark.parametrize(("flags", "noted"), [(1, False), (4, True)])
def test_says_that_graphs_launched_from_the_gpu_are_not_traced(tmp_path, flags, noted):
    assert ("unseen-work" in record(tmp_path, f"{WORK} instantiate {flags}")["notes"]) == noted


def test_replaces_the_clock_that_cupti_has_under_wsl(tmp_path):
    run = record(tmp_path, WORK, FAKE_CUPTI_WSL=1)
    assert (names(run["ops"]), run["holes"]) == ({"k": 10}, [])


@pytest.mark.parametrize("wrapper", [[], ["env", "-u", "CUDA_INJECTION64_PATH"]])
def test_says_when_a_wrapper_keeps_the_tracer_out(tmp_path, wrapper):
    (tmp_path / "nvml").touch()
    # Nsight Systems starts CUDA itself, and so loads the tracer.
    first = ["sh", "-c", f'{" ".join(job("init"))}; exec "$@"', "sh"]
    command = first + LISTED_BY_NVML + wrapper + job(f"{WORK} sleep 500000")
    run = record(tmp_path, command, "--metrics-interval-ms", "50", FAKE_NVML_FILE=tmp_path / "nvml")
    assert ("tracer-bypassed" in run["notes"]) == (run["ops"] == []) == bool(wrapper)


def test_keeps_another_tools_injection(tmp_path):
    command = ["sh", "-c", "echo $CUDA_INJECTION64_PATH"]
    run = record(tmp_path, command, CUDA_INJECTION64_PATH="/theirs.so")
    assert run["stdout"] == "/theirs.so\n"
    assert "cuda-injection-kept" in run["notes"]


def test_finds_the_tracer_in_a_moved_tree_or_says_that_it_is_missing(tmp_path):
    def run_moved():
        command = [tmp_path / "bin/gpuwhy", "run", "-o", tmp_path / "job.gpuwhy", *job(WORK)]
        subprocess.run(command, env=fake_machine(), check=True, capture_output=True)
        return rows_of(tmp_path / "job.gpuwhy")

    (tmp_path / "bin").mkdir()
    shutil.copy(GPUWHY, tmp_path / "bin")
    assert "no-tracer" in run_moved()["notes"]
    shutil.copytree(TRACER.parent, tmp_path / "lib/gpuwhy")
    assert len(run_moved()["ops"]) == 10
