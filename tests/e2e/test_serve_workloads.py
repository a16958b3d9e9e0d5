"""Who uses and who holds the GPUs: processes, kubelet and Slurm."""

import getpass
import subprocess
import threading

import grpc
import pytest
from fake_jobs import fake_machine, job
from mock_kubelet import MockKubelet, field, pod
from product import SOURCE
from serve_support import eventually, uuid

IDLE = "utilization=0;gpm.1=0;gpm.10=0"
IDLE_S = "gpuwhy_gpu_held_idle_seconds"
HOLDERS = "gpuwhy_gpu_allocation_info"
SOURCE_UP = "gpuwhy_allocation_source_up"


@pytest.fixture
def kubelet():
    with MockKubelet(pod("ml", "train", uuid(0))) as mock:
        yield mock


def test_processes_are_summed_by_user_and_never_named(serve):
    with subprocess.Popen(job("init await /secret-argument"), env=fake_machine()) as process:
        try:
            listed = f"{process.pid}:100,5000001:20,5000002:3,5000003:{2**64 - 1}"
            exporter = serve(f"processes={listed};graphics_processes={process.pid}:100")
            page = exporter.page_with("gpuwhy_workload_memory_bytes", 100, user=getpass.getuser())
        finally:
            process.kill()
    unresolved = {"gpu": "0", "uuid": uuid(0)}
    assert (unresolved, 23) in page.series("gpuwhy_workload_memory_bytes")
    assert (unresolved, 3) in page.series("gpuwhy_workload_processes")
    assert "secret" not in page.text and "fake_job" not in page.text


def test_a_gpu_is_flagged_once_it_has_been_held_without_work_for_long(serve):
    held = f"gpus=4;{IDLE};processes=5000001:1;gpu1.processes=;gpu2.gpm.1=3;gpu3.gpm=0"
    held += ";gpu3.nvmlDeviceGetUtilizationRates=3"
    exporter = serve(held, "--idle-after-s", 1)
    page = exporter.page_with("gpuwhy_gpu_held_idle", 1, gpu=0)
    assert page.value(IDLE_S, gpu=0) >= 1
    assert [value for _, value in page.series("gpuwhy_gpu_held")] == [1, 0, 1, 1]
    # Free, at work between NVML's samples, and not known.
    assert [page.value("gpuwhy_gpu_held_idle", gpu=gpu) for gpu in (1, 2, 3)] == [0, 0, None]

    exporter.set(f"{held};processes=5000002:1")
    exporter.page_when(lambda later: 0 < later.value(IDLE_S, gpu=0) < 1)
    exporter.set(f"{held};utilization=4")
    exporter.page_with(IDLE_S, 0, gpu=0)


def test_pods_are_named_and_a_shared_gpu_is_counted_once(serve, kubelet):
    kubelet.answer += b"".join(pod("web", f"p{n}", f"{uuid(1)}::{n}") for n in range(3))
    kubelet.answer += pod("gke", 'a"b\n', "nvidia5/vgpu0") + pod("mig", "m", "nvidia6/gi2")
    kubelet.answer += pod("net", "nic", "0", resource="example.com/nic")
    # More than HTTP/2 sends before it is given room.
    kubelet.answer += pod("default", "x" * 200) * 1000
    scenario = f"gpus=4;{IDLE};gpu2.minor=5;gpu3.minor=6;gpu3.mig=1:0:1:9,2:0:1:9"
    exporter = serve(scenario, "--idle-after-s", 0, kubelet=kubelet.start().socket)
    exporter.page_with(SOURCE_UP, 1, source="kubelet")
    page = exporter.page_with("gpuwhy_gpu_held_idle", 1, gpu=0)
    assert page.value("DCGM_FI_DEV_GPU_UTIL", namespace="ml", pod="train", container="main") == 0
    assert "pod" not in page.labels("DCGM_FI_DEV_GPU_UTIL", gpu=1)
    assert [labels["pod"] for labels, _ in page.series(HOLDERS, gpu=1)] == ["p0", "p1", "p2"]
    assert page.labels(HOLDERS, gpu=2)["pod"].startswith('a"b')
    assert page.labels("DCGM_FI_DEV_FB_USED", pod="m")["GPU_I_ID"] == "2"
    assert len(page.series(HOLDERS)) == 6
    assert page.labels("nv_gpu_utilization", gpu_uuid=uuid(0)) == {"gpu_uuid": uuid(0)}


def test_kubelet_may_come_late_go_and_return(serve, kubelet):
    exporter = serve(kubelet=kubelet.socket)
    assert not exporter.page_with("gpuwhy_gpu_up", 1).series(SOURCE_UP)
    kubelet.start()
    exporter.page_with(HOLDERS, pod="train")
    kubelet.stop()
    exporter.page_when(lambda page: page.value(SOURCE_UP) == 0 and not page.series(HOLDERS))
    kubelet.start()
    exporter.page_with(HOLDERS, pod="train")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"\x0a\x7fcut", "malformed"),
        (field(9, bytes(17 << 20)), "over 16 MiB"),
        (lambda call: call.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "slow down"), "status 8"),
    ],
    ids=["malformed", "huge", "refused"],
)
def test_a_bad_answer_from_kubelet_is_named(serve, kubelet, answer, cause):
    kubelet.answer = answer
    exporter = serve(kubelet=kubelet.start().socket)
    exporter.page_with(SOURCE_UP, 0)
    status, text = exporter.health()
    assert status == 200 and cause in text


def test_a_hung_kubelet_holds_nothing_up(serve, kubelet):
    asked, released = threading.Event(), threading.Event()
    kubelet.answer = lambda _: asked.set() or released.wait(60) and b""
    try:
        exporter = serve(kubelet=kubelet.start().socket)
        assert asked.wait(30)
        exporter.set("utilization=77")
        exporter.page_with("nv_gpu_utilization", 0.77)
        eventually(lambda: "no answer in 5 s" in exporter.health()[1])
    finally:
        released.set()


def run_slurm_script(folder, context, gpus, job_id=7, **more):
    variables = {
        "GPUWHY_SLURM_ALLOCATIONS": str(folder / "jobs"),
        "SLURM_SCRIPT_CONTEXT": context,
        "SLURM_JOB_ID": str(job_id),
        "SLURM_JOB_USER": "ada",
        "SLURM_JOB_GPUS": gpus,
    }
    subprocess.run(SOURCE / "deploy/slurm/gpuwhy-allocation", env=variables | more, check=True)


def test_slurms_prolog_shows_a_job_that_runs_nothing(serve, tmp_path):
    flags = ("--slurm-allocations", tmp_path / "jobs", "--idle-after-s", 0)
    exporter = serve(f"gpus=3;{IDLE}", *flags)
    exporter.page_with(SOURCE_UP, 1, source="slurm")
    run_slurm_script(tmp_path, "prolog_slurmd", "0,2")
    page = exporter.page_with("gpuwhy_gpu_held_idle", 1, gpu=2)
    assert [one["gpu"] for one, _ in page.series(HOLDERS, user="ada", slurm_job=7)] == ["0", "2"]
    assert page.labels("DCGM_FI_DEV_GPU_UTIL", gpu=2)["hpc_job"] == "7"
    run_slurm_script(tmp_path, "epilog_slurmd", "0,2")
    exporter.page_with("gpuwhy_gpu_held", 0, gpu=2)


def test_slurms_numbers_count_mig_instances(serve, tmp_path):
    flags = ("--slurm-allocations", tmp_path / "jobs")
    exporter = serve("gpus=3;gpu0.mig=1:0:1:9,2:0:1:9,3:0:1:9", *flags)
    for gpu in range(3):
        exporter.page_with("gpuwhy_gpu_up", 1, gpu=gpu)
    third = exporter.page().labels("gpuwhy_mig_instance_info", gpu_instance=3)["mig_uuid"]
    # AutoDetect gives 2 to GPU 1, and a gres.conf that goes GPU by GPU to the third instance.
    for number in (1, 2, 4):
        run_slurm_script(tmp_path, "prolog_slurmd", str(number), job_id=number)
    run_slurm_script(tmp_path, "prolog_slurmd", "3", job_id=3, CUDA_VISIBLE_DEVICES=third)
    page = exporter.page_when(lambda page: len(page.series(HOLDERS)) >= 3)
    held = {
        one["slurm_job"]: (one["gpu"], one.get("gpu_instance")) for one, _ in page.series(HOLDERS)
    }
    assert held == {"1": ("0", "2"), "3": ("0", "3"), "4": ("2", None)}


def test_slurms_prolog_writes_the_jobs_sluid(tmp_path):
    variables = {"SLURM_JOB_SLUID": "s5K1KKYAYG5D00", "CUDA_VISIBLE_DEVICES": "MIG-a1,4"}
    run_slurm_script(tmp_path, "prolog_slurmd", "0,4", **variables)
    assert (tmp_path / "jobs/7").read_text() == "user=ada sluid=s5K1KKYAYG5D00 MIG-a1 4\n"


def test_a_jobs_file_that_cannot_be_read_is_not_taken_for_no_job(serve, tmp_path):
    (tmp_path / "jobs").mkdir()
    # Permissions would not stop root, but a process's own memory has no byte 0 for anyone.
    (tmp_path / "jobs/7").symlink_to("/proc/self/mem")
    exporter = serve("", "--slurm-allocations", tmp_path / "jobs")
    assert exporter.page_with(SOURCE_UP).value(SOURCE_UP) == 0
    assert "its file 7 cannot be read" in exporter.health()[1]
