"""What the tracer collects, from the fake driver and the fake CUPTI."""

import re
import shutil
import subprocess
import sys

import pytest
from fake_jobs import FAKES, MS, TRACER, job, names, record

both_cuptis = pytest.mark.parametrize("cuda", [12040, 13000])


@both_cuptis
def test_records_every_kind_of_work_with_the_call_behind_it(tmp_path, cuda):
    step = "upload 4096 kernel _Z4gemmPfi 500 driver-kernel f 20 memset 64 download 8 peer-copy 32"
    script = f"init repeat 50 [ {step} get-device sync ] allocate 1000"
    run = record(tmp_path, script, FAKE_CUDA_VERSION=cuda)

    assert f"libcupti.so.{cuda // 1000}" in run["processes"][0]["cupti"]
    assert run["complete"] and run["holes"] == []
    calls = {call["correlation"]: call for call in run["calls"] if call["correlation"]}
    fields = ("kind", "name", "bytes", "direction", "pageable")
    assert [(*map(op.get, fields), calls[op["correlation"]]["name"]) for op in run["ops"]] == [
        ("copy", "", 4096, "h2d", True, "cudaMemcpyAsync"),
        ("kernel", "gemm(float*, int)", 0, "", False, "cudaLaunchKernel"),
        ("kernel", "f", 0, "", False, "cuLaunchKernel"),
        ("memset", "", 64, "", False, "cudaMemset"),
        ("copy", "", 8, "d2h", True, "cudaMemcpyAsync"),
        ("copy", "", 32, "p2p", False, "cudaMemcpyAsync"),
    ] * 50
    gemm = run["ops"][1]
    assert gemm["end"] - gemm["start"] == 500_000
    assert gemm["shape"] == [264, 2, 1, 128, 1, 1, 32, 1536]
    for op in run["ops"]:
        assert 0 < calls[op["correlation"]]["start"] <= op["start"] < run["wall"]
    assert [(row["bytes"], row["released"]) for row in run["memory"]] == [
        (1000, False),
        (1000, True),
    ]


@both_cuptis
def test_keeps_only_the_allow_list(tmp_path, cuda):
    script = "init repeat 2000 [ kernel a 1 get-device ] driver-kernel a 1 sync"
    assert names(record(tmp_path, script, FAKE_CUDA_VERSION=cuda)["calls"]) == {
        "cudaLaunchKernel": 2000,
        "cuLaunchKernel": 1,
        "cudaDeviceSynchronize": 1,
        "Lazy function loading": 1,
    }


def test_joins_one_graph_launch_to_all_its_kernels(tmp_path):
    run = record(tmp_path, "init repeat 3 [ graph node 40 5 ] sync")
    launches = [call["correlation"] for call in run["calls"] if call["kind"] == "graph_launch"]
    assert len(launches) == 3
    assert [op["correlation"] for op in run["ops"]] == sorted(launches * 40)
    assert all(op["in_graph"] for op in run["ops"])


def test_records_only_the_gpus_that_were_used_by_uuid(tmp_path):
    script = "init device 2 kernel a 5 sync"
    run = record(tmp_path, script, "--allow-gpu-metrics=false", FAKE_CUDA_DEVICES=3)
    [gpu] = run["gpus"]
    assert gpu["uuid"] == "GPU-00000000-0000-0000-0000-000000000002"
    assert (gpu["model"], gpu["sm_count"], gpu["compute_capability"]) == ("Fake GPU", 132, 90)


def test_loses_nothing_from_several_threads(tmp_path):
    run = record(tmp_path, "init threads 4 [ repeat 1000 [ push a kernel k 1 pop ] ] sync")
    assert len(run["ops"]) == len(run["ranges"]) == 4000
    assert run["holes"] == []


def test_names_threads_as_python_does(tmp_path):
    program = f"""
import ctypes, threading
cuda = ctypes.CDLL("{FAKES}/libcuda.so.1")
cuda.cuInit(0)
cuda.fake_cuda_launch(b"k", 0)
print(threading.get_ident() % 2**32)"""
    run = record(tmp_path, [sys.executable, "-c", program])
    assert {call["thread"] for call in run["calls"]} == {int(run["stdout"])}


def test_keeps_ranges_from_before_cuda_started_and_those_left_open(tmp_path):
    run = record(tmp_path, "push early sleep 2000 pop push main init kernel a 5 sync")
    early, main = run["ranges"]
    launch = next(call for call in run["calls"] if call["kind"] == "launch")
    assert (early["name"], main["name"]) == ("early", "main")
    assert early["end"] - early["start"] >= 2 * MS
    assert early["end"] <= main["start"] <= launch["start"] <= launch["end"] <= main["end"]
    assert main["thread"] == launch["thread"]


def test_records_every_form_of_nvtx_range(tmp_path):
    run = record(tmp_path, "init every-range")
    assert set(names(run["ranges"])) == {"wide é€😀", "registered", "across threads", "extended"}


def test_ends_ranges_that_are_closed_with_a_payload_as_nccls_are(tmp_path):
    run = record(tmp_path, "init payload-ranges sleep 20000 kernel k 5 sync")
    assert names(run["ranges"]) == {"ncclCommInitRankConfig": 1, "inner": 1, "started": 1}
    assert max(one["end"] for one in run["ranges"]) < run["ops"][0]["start"]


def test_traces_children_each_with_its_rank(tmp_path):
    def rank(number):
        return f"RANK={number} " + " ".join(job(f"init repeat {number + 1} [ kernel k 5 ] sync"))

    run = record(tmp_path, ["sh", "-c", f"{rank(0)} & {rank(1)} & wait"])
    assert sorted(run["processes"][op["process"]]["rank"] for op in run["ops"]) == [0, 1, 1]


def test_traces_children_forked_before_cuda_started(tmp_path):
    run = record(tmp_path, "push parent pop repeat 2 [ fork [ init kernel k 5 sync ] ] wait")
    assert sorted(op["process"] for op in run["ops"]) == [0, 1]
    assert run["ranges"] == run["holes"] == []


def test_a_child_forked_after_cuda_started_repeats_nothing(tmp_path):
    workers = "repeat 20 [ kernel k 5 fork [ push load pop ] ]"
    run = record(tmp_path, f"init {workers} wait sync")
    assert (len(run["processes"]), len(run["ops"]), run["holes"]) == (1, 20, [])


def test_traces_the_program_that_a_cuda_process_forks_and_executes(tmp_path):
    run = record(tmp_path, "init fork [ exec [ init kernel child 5 sync ] ] wait kernel own 5 sync")
    assert [(op["name"], op["process"]) for op in run["ops"]] == [("child", 1), ("own", 0)]
    assert run["holes"] == []


def test_writes_nothing_into_files_that_take_its_descriptors_number(tmp_path):
    run = record(tmp_path, "init kernel a 5 sleep 150000 reuse-descriptors own kernel b 5 sync")
    assert (tmp_path / "own").read_bytes() == b""
    assert (len(run["processes"]), names(run["ops"])) == (1, {"a": 1, "b": 1})


def test_uses_the_cupti_that_the_job_has_loaded(tmp_path):
    run = record(tmp_path, "load libcupti.so.12 init kernel a 5 sync")
    assert "libcupti.so.12" in run["processes"][0]["cupti"]
    assert len(run["ops"]) == 1


@pytest.mark.parametrize("majors", [(12, 13), (13, 12)])
def test_uses_the_newest_of_several_loaded_cuptis_unless_one_is_named(tmp_path, majors):
    script = "load libcupti.so.{} load libcupti.so.{} init kernel a 5 sync".format(*majors)
    for flags, used in [([], 13), (["--cupti", FAKES / "libcupti.so.12"], 12)]:
        folder = tmp_path / str(used)
        folder.mkdir()
        run = record(folder, script, *flags)
        assert f"libcupti.so.{used}" in run["processes"][0]["cupti"]
        assert len(run["ops"]) == 1


@pytest.mark.parametrize(("unused", "folder"), [(12, FAKES), (13, FAKES / "cuda12")])
def test_shares_the_cupti_that_the_jobs_profiler_links(tmp_path, unused, folder):
    profile = "profiler start repeat 7 [ kernel theirs 5 ] sync profiler stop"
    start = f"load libcupti.so.{unused} load {folder}/libprofiler.so init kernel a 5 sync"
    run = record(tmp_path, f"{start} {profile}")
    assert f"libcupti.so.{unused}" not in run["processes"][0]["cupti"]
    assert (run["stdout"], names(run["ops"])) == ("7 kernels, 14 callbacks\n", {"a": 1})


def test_uses_the_cupti_that_is_named(tmp_path):
    shutil.copy(FAKES / "libcupti.so.12", tmp_path / "mine.so")
    run = record(tmp_path, "init kernel a 5 sync", "--cupti", "mine.so")
    assert str(tmp_path / "mine.so") in run["processes"][0]["cupti"]


def test_prefers_the_python_environments_cupti_to_the_systems(tmp_path):
    wheel = tmp_path / "lib/python3.12/site-packages/nvidia/cu13/lib"
    wheel.mkdir(parents=True)
    shutil.copy(FAKES / "libcupti.so.13", wheel)
    run = record(tmp_path, "init kernel a 5 sync", VIRTUAL_ENV=tmp_path)
    assert str(wheel) in run["processes"][0]["cupti"]


def test_exports_only_its_entry_points_and_needs_only_glibc():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", TRACER], text=True)
    assert symbols.split()[2::3] == [
        "InitializeInjection",
        "InitializeInjectionNvtx2",
        "InitializeInjectionNvtxExtension",
    ]
    dynamic = subprocess.check_output(["readelf", "-d", TRACER], text=True)
    needed = set(re.findall(r"NEEDED.*\[([a-z+_]+)", dynamic))
    assert "libc" in needed and needed <= {"libc", "libm", "libdl", "libpthread", "ld"}
