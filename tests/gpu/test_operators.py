"""GPU time by operator and MFU agree with PyTorch's own profiler and FLOP counter."""

import json
from collections import Counter

import pytest
from card import nvidia_smi
from conftest import HERE
from test_frameworks import PYTHON, is_installed

JOB = [PYTHON, HERE / "programs" / "operators.py"]
# Dense bfloat16, from the data sheets.
PEAK_FLOPS = {"NVIDIA H100 80GB HBM3": 989e12, "NVIDIA H200": 989e12}


def shares(times):
    return Counter({name: time / sum(times.values()) for name, time in times.items()})


@pytest.mark.alone
@pytest.mark.parametrize("model", ["transformer", "resnet"])
def test_agrees_with_pytorch(run, start, record_property, model):
    if not is_installed("torchvision"):
        pytest.skip(f"{PYTHON} lacks torchvision")
    profiled = start(*JOB, model, "profile", limit_s=120).finish()
    assert profiled.status == 0, profiled.stderr[-2000:]
    expected = json.loads(profiled.stdout)
    job = run(*JOB, model, "run", limit_s=120)
    report = job.report()
    assert "no-operators" not in [note["id"] for note in report["notes"]]

    times = Counter()
    for row in report["code"]:
        times[row["operator"]] += row["gpu_ns"]
    ours = shares(times)
    top = shares(expected["times"]).most_common(10)
    errors = {name: round(ours[name] - share, 4) for name, share in top}
    placed = {
        key: sum(row["gpu_ns"] for row in report["code"] if row[key]) / times.total()
        for key in ("where", "module")
    }
    flops_per_s = expected["flops_per_step"] * json.loads(job.stdout)["steps_per_s"]
    peak = PEAK_FLOPS.get(nvidia_smi("gpu=name")[0][0])
    stats = report["stats"]
    record_property(f"{model}: error of each operator's share", errors)
    record_property(f"{model}: share of GPU time with", placed)
    record_property(f"{model}: MFU, and PyTorch's", (stats["mfu"], peak and flops_per_s / peak))

    assert max(map(abs, errors.values())) <= 0.02
    assert placed["where"] >= 0.95
    if peak is None:
        pytest.skip("this card's peak is not listed")
    assert not stats["mfu_estimated"]
    assert stats["mfu"] == pytest.approx(flops_per_s / peak, abs=0.03)
