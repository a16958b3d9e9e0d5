"""Steps, pauses and stacks outside trace windows, and where there is no CUPTI."""

import pytest
from product import gpuwhy
from test_lines import run_python

NO_CUPTI = {"FAKE_CUDA_VERSION": 11080}
JOB = """
    import gpu, time
    for step in range(900):
        gpu.launch(b"load", 1)
        for _ in range(49): gpu.launch(b"layer", 1)
        gpu.read_back()
        time.sleep(0.03 if step > 450 and step % 10 == 0 else 0.001)
        if step == 777: gpu.think(0.6)
"""


def test_steps_between_windows_are_timed(tmp_path):
    rows, report = run_python(tmp_path, JOB, flags=["--overhead", "0.01"])
    steps = report["steps"]
    assert steps["count"] < 450 < steps["logged_count"]
    assert steps["median_s"] < 0.015 and steps["p95_s"] >= 0.03
    slowest = steps["slowest"][0]
    assert (slowest["cause"], slowest["where"]) == ("host-work", "train.py:7")
    assert slowest["duration_s"] >= 0.6 and slowest["number"] == pytest.approx(778, abs=90)
    assert "traced, of" not in rows["stderr"]


def test_a_job_without_cupti_gets_steps_pauses_and_lines(tmp_path):
    rows, report = run_python(tmp_path, JOB, **NO_CUPTI)
    assert rows["ops"] == [] and "no-cupti" in rows["notes"]
    steps = report["steps"]
    assert steps["source"] == "launch-log" and 750 < steps["count"] <= 900
    assert report["stats"]["throughput"] == pytest.approx(1 / steps["mean_s"])
    assert steps["slowest"][0]["where"] == "train.py:7"
    assert "made no CUDA call" in report["bound"] and "train.py:" in report["bound"]
    for name in ("report.md", "report.html"):
        gpuwhy("report", tmp_path / "job.gpuwhy", "-o", tmp_path / name)
        assert "median" in (tmp_path / name).read_text()


def test_a_job_without_cupti_is_told_that_it_hangs(tmp_path):
    script = "import gpu, threading\ngpu.launch()\nthreading.Event().wait()"
    flags = ["--hang-after", "3", "--on-hang", "exit"]
    failure = run_python(tmp_path, script, flags=flags, status=-15, **NO_CUPTI)[1]["failure"]
    assert (failure["kind"], failure["where"]) == ("hang", "train.py:3")
