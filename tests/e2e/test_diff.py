import json

import pytest
from product import gpuwhy, json_of
from schemas import valid


def write_trace(path, kernel_us, steps=30):
    events = []
    for step in range(steps):
        start = step * (kernel_us + 110)
        for name, offset, length in (("gemm", 0, kernel_us), ("update", kernel_us + 2, 100)):
            kernel = {"ph": "X", "cat": "kernel", "name": name, "ts": start + offset}
            events.append({**kernel, "dur": length, "args": {"device": 0, "stream": 7}})
    path.write_text(json.dumps({"traceEvents": events}))
    return path


@pytest.fixture
def before(tmp_path):
    return write_trace(tmp_path / "before.json", 9890)


@pytest.mark.parametrize(("kernel_us", "status"), [(10890, 1), (10190, 0), (5000, 0)])
def test_the_gate_sets_the_exit_status(tmp_path, before, kernel_us, status):
    after = write_trace(tmp_path / "after.json", kernel_us)
    result = gpuwhy("diff", before, after, "--fail-if-slower", 5)
    assert result.returncode == status
    assert ("Gate failed" if status else "Gate passed") in result.stdout
    assert gpuwhy("diff", before, after).returncode == 0


def test_json_gives_the_change_and_its_kernel(tmp_path, before):
    diff = valid("diff", json_of("diff", before, write_trace(tmp_path / "after.json", 11890, 50)))
    time = diff["time"]
    assert (time["basis"], time["verdict"]) == ("step", "slower")
    assert time["change_low"] < time["change"] == pytest.approx(0.2)
    assert diff["kernels"][0]["name"] == "gemm"
    assert diff["kernels"][0]["after_s"] == pytest.approx(0.01189)


@pytest.mark.parametrize("percent", ["-1", "nan", "much"])
def test_a_bad_limit_is_refused(before, percent):
    result = gpuwhy("diff", before, before, f"--fail-if-slower={percent}")
    assert result.returncode == 2
    assert "--fail-if-slower" in result.stderr


def test_an_output_never_replaces_an_input(tmp_path, before):
    after = write_trace(tmp_path / "after.json", 5000)
    content = after.read_bytes()
    assert gpuwhy("diff", before, after, "-o", after).returncode == 2
    assert gpuwhy("report", after, "-o", after).returncode == 2
    with after.open() as piped:
        assert gpuwhy("report", "-", "-o", after, stdin=piped).returncode == 2
    assert after.read_bytes() == content
