"""A kernel that faults or never ends is named, or is among the candidates."""

import os
import signal
import textwrap

from fake_jobs import record
from product import gpuwhy, json_of
from test_lines import run_python

STEPS = """
    import gpu, os, time
    for _ in range(20):
        gpu.launch(); gpu.read_back()
"""


def report_on(folder, rest, status=1, **options):
    script = textwrap.dedent(STEPS).lstrip() + textwrap.dedent(rest).lstrip()
    return run_python(folder, script, status=status, **options)[1]


def kernels_of(failure):
    return [(row["name"], row["where"]) for row in failure["kernels"]]


def test_the_one_unfinished_kernel_is_the_headline_in_every_format(tmp_path):
    script = """
        gpu.launch(b"<i>_fault700")
        gpu.read_back()
        os.abort()
    """
    failure = report_on(tmp_path, script, -signal.SIGABRT)["failure"]
    assert (failure["kind"], failure["where"]) == ("gpu-fault", "train.py:4")
    assert len(failure["kernels"]) == 1 and not failure["kernels_are_candidates"]
    assert (failure["ranks"][0]["state"], failure["ranks"][0]["where"]) == (
        "noticed it",
        "train.py:5",
    )
    recording = tmp_path / "job.gpuwhy"
    for flags in ([], ["--format", "markdown"]):
        text = gpuwhy("report", recording, *flags).stdout
        assert text.index("illegal memory access") < text.index("fault700") < text.index("noticed")
    gpuwhy("report", recording, "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<h1>A kernel failed" in page and "<i>_fault" not in page
    gpuwhy("report", recording, "--format", "testlog", "-o", tmp_path / "log")
    assert json_of("report", tmp_path / "log")["failure"] == failure


BAD_INDEX = """
    gpu.launch(b"cublas_gemm", 100_000)
    gpu.launch(b"indexSelect_fault710")
    gpu.launch(b"mine")
    gpu.read_back(); exit(1)
"""


def test_candidates_are_called_so_and_give_no_line(tmp_path):
    failure = report_on(tmp_path, BAD_INDEX)["failure"]
    assert failure["where"] is None and failure["kernels_are_candidates"]
    assert kernels_of(failure) == [
        ("indexSelect_fault710", "train.py:5"),
        ("mine", "train.py:6"),
        ("cublas_gemm", "train.py:4"),
    ]
    assert "candidate: indexSelect" in gpuwhy("report", tmp_path / "job.gpuwhy").stdout


def test_blocking_launches_leave_one_kernel(tmp_path):
    failure = report_on(tmp_path, BAD_INDEX, CUDA_LAUNCH_BLOCKING=1)["failure"]
    assert kernels_of(failure) == [("indexSelect_fault710", "train.py:5")]
    assert failure["where"] == "train.py:5"


RAN_OFTEN = """
    for _ in range(30_000): gpu.launch(b"embed_fault710", 0)
    gpu.read_back(); time.sleep(0.3)
    gpu.launch(b"embed_fault710"); gpu.read_back(); exit(1)
"""


def test_a_blocking_launch_gives_its_own_line_to_a_kernel_that_often_ran(tmp_path):
    failure = report_on(tmp_path, RAN_OFTEN, CUDA_LAUNCH_BLOCKING=1)["failure"]
    assert kernels_of(failure) == [("embed_fault710", "train.py:6")]
    assert failure["where"] == "train.py:6"
    assert "sampled" not in failure["evidence"] and "BLOCKING" not in failure["fix"]


def test_the_line_of_another_launch_is_called_so(tmp_path):
    failure = report_on(tmp_path, RAN_OFTEN)["failure"]
    assert kernels_of(failure) == [("embed_fault710", "train.py:4")]
    assert "This line was seen to launch it, but not every" in failure["evidence"]
    assert "CUDA_LAUNCH_BLOCKING=1, the report names the line" in failure["fix"]


def test_a_fault_between_trace_windows(tmp_path):
    script = """
        for _ in range(30_000): gpu.launch(b"tiny", 0)
        gpu.read_back(); time.sleep(0.3)
        gpu.launch(b"late_fault716"); gpu.read_back(); exit(1)
    """
    rows, report = run_python(
        tmp_path, textwrap.dedent(STEPS + script.replace("\n    ", "\n")), status=1
    )
    assert max(hole["end"] for hole in rows["holes"]) > max(op["end"] for op in rows["ops"])
    assert kernels_of(report["failure"]) == [("late_fault716", "train.py:7")]


def test_a_fault_in_a_graph(tmp_path):
    script = """
        gpu.cuda.fake_cuda_launch_graph(b"node_fault700", 3, 1000)
        gpu.read_back(); exit(1)
    """
    failure = report_on(tmp_path, script)["failure"]
    assert (kernels_of(failure), failure["where"]) == (
        [("a CUDA graph", "train.py:4")],
        "train.py:4",
    )


def test_a_synchronize_vouches_only_for_its_own_stream(tmp_path):
    script = """
        gpu.cuda.fake_cuda_set_stream(2); gpu.launch(b"side_fault700", 500_000)
        gpu.cuda.fake_cuda_set_stream(3); gpu.launch(b"done", 10)
        gpu.cuda.fake_cuda_synchronize_stream()
        gpu.read_back(); exit(1)
    """
    assert kernels_of(report_on(tmp_path, script)["failure"]) == [("side_fault700", "train.py:4")]


def test_a_fault_that_the_job_ignores_is_a_note(tmp_path):
    report = report_on(tmp_path, 'gpu.launch(b"fault700"); gpu.read_back()', status=0)
    assert report["failure"] is None and "gpu-fault" in [note["id"] for note in report["notes"]]


def with_xid(folder, codes, ending):
    (scenario := folder / "scenario").write_text("")
    script = f"""
        time.sleep(0.5)
        open("next", "w").write("xids={codes}"); os.rename("next", {os.fspath(scenario)!r})
        time.sleep(0.5); {ending}
    """
    return report_on(folder, script, FAKE_NVML_FILE=scenario)["failure"]


def test_an_xid_of_the_hardware_clears_the_kernel(tmp_path):
    failure = with_xid(tmp_path, "45,79", 'gpu.launch(b"fault719"); gpu.read_back(); exit(1)')
    assert "Xid 79" in failure["evidence"] and failure["kernels"] == []


def test_an_xid_alone_is_a_failure_only_if_it_ends_jobs(tmp_path):
    assert with_xid(tmp_path, "31", "exit(1)") is None
    assert "Xid 48" in with_xid(tmp_path, "48", "exit(1)")["title"]


def test_a_kernel_that_never_ends(tmp_path):
    script = """
        gpu.launch(b"spin", 50_000_000)
        gpu.read_back()
    """
    flags = ["--hang-after", "3", "--on-hang", "exit"]
    failure = report_on(tmp_path, script, -signal.SIGTERM, flags=flags)["failure"]
    assert (failure["kind"], failure["where"]) == ("hang", "train.py:4")
    assert kernels_of(failure) == [("spin", "train.py:4")]
    assert failure["ranks"][0]["where"] == "train.py:5"


def test_a_native_programs_kernel(tmp_path):
    record(tmp_path, "init kernel fine 10 sync kernel fault715 10 sync raise 6", status=-6)
    failure = json_of("report", tmp_path / "job.gpuwhy")["failure"]
    assert [row["name"] for row in failure["kernels"]] == ["fault715"]
