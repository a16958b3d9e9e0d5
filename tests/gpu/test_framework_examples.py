"""Steps and requests of examples/frameworks, against each job's own clock."""

import re
from pathlib import Path

import pytest
from test_frameworks import PYTHON, is_installed

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "frameworks"
pytestmark = pytest.mark.alone


def record(run, name, package, *arguments):
    if not is_installed(package):
        pytest.skip(f"{package} is not installed")
    job = run(PYTHON, EXAMPLES / name, *arguments, limit_s=120)
    report = job.report()
    return report, float(re.search(r"step time: ([0-9.]+) ms", job.stdout)[1]) / 1e3


@pytest.mark.parametrize(
    ("name", "package"), [("trainer_lora.py", "peft"), ("healthy_trainer.py", "transformers")]
)
def test_under_accumulation_a_step_is_the_trainers(run, name, package):
    report, step_s = record(run, name, package, "--seconds", "8")
    assert report["steps"]["kind"] == "optimizer"
    assert report["steps"]["mean_s"] == pytest.approx(step_s, rel=0.15)


def test_a_server_that_generates_has_its_prefill_and_decode_apart(run):
    report, period_s = record(run, "healthy_chat_server.py", "transformers")
    serving = report["serving"]
    assert serving["request"]["median_s"] == pytest.approx(serving["load"] * period_s, rel=0.4)
    assert serving["prefill"]["median_s"] > serving["decode"]["median_s"]
    assert 0 < serving["decode_gap"]["median_s"] < serving["decode"]["median_s"]
    assert not any(finding["speedup"] for finding in report["findings"])
