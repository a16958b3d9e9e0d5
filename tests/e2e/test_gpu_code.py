"""GPU time by code, FLOPs and the flame graph, on what real jobs and profilers recorded."""

import csv
import io
import json
import shutil
import subprocess

import pytest
from fake_jobs import record
from html_support import browser, page_without_errors, written  # noqa: F401
from product import PUBLIC_TRACES, SOURCE, gpuwhy, json_of
from schemas import valid
from test_frameworks import JOBS, PYTHON, finding_of, needs_frameworks, put_job, setting_of

RECORDINGS = SOURCE / "tests" / "e2e" / "recordings"
MATRIX_OPERATORS = ("mm", "addmm", "bmm", "convolution", "convolution_backward")


def add_a_kernel_for_each_matrix_operator(trace):
    events = trace["traceEvents"]
    operators = [e for e in events if e["name"].removeprefix("aten::") in MATRIX_OPERATORS]
    for number, event in enumerate(operators, 1):
        start = event["ts"] + event["dur"] / 2
        common = {"ph": "X", "args": {"correlation": number, "device": 0, "stream": 7}}
        call = {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": start, "dur": 0.01}
        kernel = {"cat": "kernel", "name": f"gemm_{number}", "ts": start + 0.5, "dur": 1}
        events.append({**common, **call, "pid": event["pid"], "tid": event["tid"]})
        events.append({**common, **kernel, "pid": 0, "tid": 7})


@needs_frameworks
def test_flops_are_those_of_pytorchs_counter(tmp_path):
    counted = subprocess.check_output([PYTHON, JOBS / "profiled_flops.py"], cwd=tmp_path)
    trace = json.loads((tmp_path / "cpu.json").read_text())
    add_a_kernel_for_each_matrix_operator(trace)
    (tmp_path / "gpu.json").write_text(json.dumps(trace))
    code = valid("report", json_of("report", tmp_path / "gpu.json"))["code"]
    flops = sum(row["flops_per_s"] * row["gpu_ns"] / 1e9 for row in code)
    assert flops == pytest.approx(int(counted), rel=1e-4)
    # Each has its kernels of the backward pass.
    forward = {"conv1d", "conv2d", "conv_transpose2d", "linear", "matmul"}
    assert {row["operator"] for row in code} == {f"aten::{name}" for name in forward}
    assert all(0 < row["backward_ns"] < row["gpu_ns"] for row in code)


@needs_frameworks
def test_eager_attention_in_a_llama(tmp_path):
    variables = put_job(tmp_path, "llama.py")
    shutil.copy(SOURCE / "tests/fakes/frameworks/fake_kernels.py", variables["PYTHONPATH"])
    record(tmp_path, [PYTHON, "job.py"], timeout=300, **variables)
    report = json_of("report", tmp_path / "job.gpuwhy")
    first = report["code"][0]
    assert (first["module"], first["operator"]) == ("model.layers.*.self_attn", "aten::softmax")
    assert first["source"].startswith("loss = model(")
    assert first["backward_ns"] == pytest.approx(first["gpu_ns"] / 2, rel=0.2)
    finding = finding_of(report, "unfused-attention")
    assert finding["source"] == first["source"]
    assert setting_of(finding, "llama.py") == ("attn_implementation", "eager", True)


@pytest.mark.parametrize("recording", sorted(RECORDINGS.glob("*.gpuwhy")), ids=lambda p: p.stem)
def test_nearly_all_gpu_time_has_a_place(recording):
    code = json_of("report", recording)["code"]
    placed = sum(row["gpu_ns"] for row in code if row["where"])
    assert placed >= 0.95 * sum(row["gpu_ns"] for row in code) > 0


def test_csv_has_the_rows_of_json():
    recording = RECORDINGS / "healthy_resnet.gpuwhy"
    text = gpuwhy("report", recording, "--format", "csv", "--table", "code").stdout
    rows = [(row["operator"], float(row["gpu_ns"])) for row in csv.DictReader(io.StringIO(text))]
    code = json_of("report", recording)["code"]
    assert rows == [(row["operator"], pytest.approx(row["gpu_ns"])) for row in code]


def test_mfu_from_tensor_activity_is_a_little_above_the_models_own():
    stats = json_of("report", RECORDINGS / "healthy_transformer.gpuwhy")["stats"]
    # examples/healthy_transformer.py, on an H200.
    width, length, tokens = 2048, 512, 32 * 512
    weights = 4 * (4 * width**2 + 2 * width * 8192) + width * 8192
    flops = 6 * weights * tokens + 4 * 14 * length * width * tokens
    assert stats["mfu_estimated"]
    # Padding keeps the tensor cores active too, so it reads high.
    assert 1 <= stats["mfu"] / (flops * stats["throughput"] / 989e12) <= 1.15


@pytest.mark.skipif(not PUBLIC_TRACES.exists(), reason="needs the public traces")
def test_a_public_resnet_that_waits_for_launches_gains_nothing_by_its_layout():
    report = json_of("report", PUBLIC_TRACES / "hta_nccl.json.gz")
    assert "nchwToNhwcKernel" in report["kernels"][1]["name"]
    assert [finding["id"] for finding in report["findings"]] == ["launch-bound"]
    assert report["code"][0]["operator"] == "aten::conv2d"


def test_the_flame_graph_holds_work_and_idle_time(tmp_path, page):
    recording = RECORDINGS / "torch_dataloader.gpuwhy"
    page.open(written(tmp_path, "report", recording))
    boxes = page.run("""return [...document.querySelectorAll('.flame svg')].map((box) => [
        box.classList[0], box.x.baseVal.valueInSpecifiedUnits, box.y.baseVal.value,
        box.width.baseVal.valueInSpecifiedUnits, box.querySelector('title').textContent])""")
    for _, x, y, width, _ in boxes[1:]:
        above = [box for box in boxes if box[2] == y - 22]
        assert any(box[1] <= x + 0.01 and x + width <= box[1] + box[3] + 0.01 for box in above)
    report = json_of("report", recording)
    work = sum(box[3] for box in boxes if box[0] in ("compute", "copy"))
    assert work == pytest.approx(100 * report["stats"]["gpu_utilization"], abs=2)
    assert sum(box[3] for box in boxes if box[0] != "frame") == pytest.approx(100, abs=5)
    assert any(report["findings"][0]["where"] in box[4] for box in boxes)
