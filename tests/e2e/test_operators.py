"""`run` records the operators of the real PyTorch, as torch.profiler does.

GPUWHY_TORCH_PYTHON names an interpreter with another release of it.
"""

import json
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
from fake_jobs import fake_machine, record, rows_of
from product import SOURCE, json_of
from test_frameworks import PYTHON, needs_frameworks, put_job
from test_lines import run_python

TORCH_PYTHON = os.environ.get("GPUWHY_TORCH_PYTHON", PYTHON)
ENGINE = "autograd::engine::evaluate_function: "


def put_torch_job(folder, name):
    variables = put_job(folder, name)
    shutil.copy(SOURCE / "tests/fakes/frameworks/fake_kernels.py", variables["PYTHONPATH"])
    return variables


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    variables = put_torch_job(folder, "operators.py")
    rows = record(folder, [TORCH_PYTHON, "job.py"], "--overhead", "0.01", timeout=300, **variables)
    return {**rows, "seen": json.loads(rows["stdout"]), "folder": folder, "variables": variables}


def launches_of(rows):
    kernels = {op["correlation"]: op["name"] for op in rows["ops"]}
    calls = [call for call in rows["calls"] if call["correlation"] in kernels]
    return [{**call, "kernel": kernels[call["correlation"]]} for call in calls]


def operators_in(job, part):
    times = {launch["kernel"]: launch["start"] for launch in launches_of(job)}
    start, end = times["fake_before_" + part], times["fake_after_" + part]
    return [row for row in job["ranges"] if row["is_operator"] and start < row["start"] < end]


def shapes_in(job, part):
    return [row["inputs"] for row in operators_in(job, part) if row["inputs"]]


def described(rows):
    return Counter((r["name"], r["sequence"], r["is_backward"], r["inputs"]) for r in rows)


@needs_frameworks
def test_operators_are_those_of_the_jobs_own_profiler(job):
    ours = described(operators_in(job, "profiled"))
    theirs = described(rows_of(job["folder"] / "profile.json")["ranges"])
    assert ours - theirs == Counter()
    assert {key for key in theirs if key[3]} <= set(ours)
    assert shapes_in(job, "profiled")[:3] == [
        "f32[2,3,8,8] f32[8,3,3,3] _ (2,2) (1,1) (1,1) 0 (0,0) 1",
        "f32[10] f32[16,16] f32[16,10] 1 1",
        "f32[1] f32[2,8,10] f32[2,10,8] _ 1",
    ]


@needs_frameworks
def test_each_launch_lies_in_its_operator(job):
    operators = operators_in(job, "profiled")
    start, end = operators[0]["start"], operators[-1]["end"]
    launches = [launch for launch in launches_of(job) if start < launch["start"] < end]
    assert len(launches) > 12
    for launch in launches:
        around = [
            row["name"]
            for row in operators
            if row["thread"] == launch["thread"]
            and row["start"] <= launch["start"] <= launch["end"] <= row["end"]
        ]
        assert launch["kernel"].replace("fake_", "aten::") in around


@needs_frameworks
def test_a_backward_node_has_the_sequence_of_the_operator_that_made_it(job):
    operators = operators_in(job, "profiled")
    made_by = {row["sequence"]: row["name"] for row in operators if not row["is_backward"]}
    nodes = [row for row in operators if row["is_backward"] and row["sequence"]]
    joined = {row["name"].removeprefix(ENGINE): made_by[row["sequence"]] for row in nodes}
    assert joined.items() >= {
        ("ConvolutionBackward0", "aten::convolution"),
        ("DoubleBackward", "Double"),
        ("AddmmBackward0", "aten::addmm"),
        ("BaddbmmBackward0", "aten::baddbmm"),
        # It launches nothing on the way forward.
        ("SelectBackward0", "aten::select"),
    }


@needs_frameworks
def test_shapes_are_what_the_kernel_gets(job):
    assert shapes_in(job, "autocast") == ["bf16[2,3] bf16[3,5]"]
    assert shapes_in(job, "thread") == ["f16[2,3] f16[3,5]"]
    assert shapes_in(job, "odd") == [
        "other[2,3] other[3,5]",
        "f64[0,3] f64[3,5]",
        "f32[2,3] f32[3,5]",
        "_ f32[3,5]",
    ]


@needs_frameworks
def test_pytorch_has_no_callback_unless_launches_are_traced(job):
    assert job["seen"]["child"] == 0
    assert job["seen"]["hooked"] == {
        "after a fork": True,
        "after work on the CPU": False,
        "after the next launch": True,
        "between windows": False,
    }


@needs_frameworks
def test_results_and_output_are_unchanged(job):
    options = {"cwd": job["folder"], "env": fake_machine(**job["variables"]), "text": True}
    plain = subprocess.run([TORCH_PYTHON, "job.py"], capture_output=True, **options)
    assert json.loads(plain.stdout)["results"] == job["seen"]["results"]
    warning = re.compile(r"^\[[WE]\d", re.MULTILINE)
    assert len(warning.findall(job["stderr"])) == len(warning.findall(plain.stderr))


@needs_frameworks
def test_two_layers_that_share_their_kernels_get_their_own_backward_time(tmp_path):
    variables = put_torch_job(tmp_path, "shared_kernel.py")
    record(tmp_path, [TORCH_PYTHON, "job.py"], timeout=300, **variables)
    code = json_of("report", tmp_path / "job.gpuwhy")["code"]
    layers = {row["source"]: row for row in code if row["operator"] == "aten::linear"}
    assert {source: row["module"].split(".")[-1] for source, row in layers.items()} == {
        "hidden = self.up(x)": "up",
        "return self.down(hidden)": "down",
    }
    for row in layers.values():
        # One kernel on the way forward; two products and a sum on the way back.
        assert row["backward_ns"] / row["gpu_ns"] == pytest.approx(0.75, abs=0.02)
    assert all(row["where"] for row in code)


@pytest.mark.parametrize("has_functions", [False, True], ids=["too-old", "other-layout"])
def test_leaves_a_pytorch_alone_that_it_cannot_prove(tmp_path, has_functions):
    table = (SOURCE / "src" / "vendor" / "libtorch.hpp").read_text()
    symbols = re.findall(r'"((?:_Z|aoti_)\w+)"', table) if has_functions else []
    # Only the two calls that run nothing may come before the first check.
    harmless = re.compile("addThreadLocalCallback|getStepCallbacks")
    source = "".join(
        f"void {name}(void) {{ {'' if harmless.search(name) else '__builtin_trap();'} }}\n"
        for name in symbols
    )
    build = ["cc", "-shared", "-xc", "-", "-Wl,-soname,libtorch_cpu.so", "-o", "libtorch_cpu.so"]
    subprocess.run(build, input=source, text=True, cwd=tmp_path, check=True)
    script = """
        import ctypes
        ctypes.CDLL("./libtorch_cpu.so")
        import gpu
        gpu.launch()
    """
    rows, report = run_python(tmp_path, script)
    assert len(rows["ops"]) == 1 and rows["ranges"] == []
    assert "no-operators" in [note["id"] for note in report["notes"]]
