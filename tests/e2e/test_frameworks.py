"""The frameworks' tables fit the real frameworks, whose CPU builds drive the fake driver here."""

import shutil
from pathlib import Path

import pytest
from fake_jobs import record
from product import BUILD, json_of
from schemas import valid

PYTHON = BUILD / "frameworks" / "bin" / "python"
JOBS = Path(__file__).parent / "framework_jobs"
needs_frameworks = pytest.mark.skipif(not PYTHON.exists(), reason="needs scripts/fetch-frameworks")
pytestmark = needs_frameworks


def put_job(folder, name):
    """As job.py. Returns the variables that it needs."""
    shutil.copy(JOBS / name, folder / "job.py")
    packages = folder / "site-packages"
    packages.mkdir()
    shutil.copy(JOBS.parents[1] / "fakes" / "frameworks" / "fake_gpu.py", packages)
    return {"PYTHONPATH": packages, "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}


def report_on(folder, name, *arguments, flags=()):
    variables = put_job(folder, name)
    record(folder, [PYTHON, "job.py", *arguments], *flags, timeout=300, **variables)
    return valid("report", json_of("report", folder / "job.gpuwhy"))


def finding_of(report, wanted):
    return next(finding for finding in report["findings"] if finding["id"] == wanted)


def setting_of(finding, name):
    setting = finding["setting"]
    lines = (JOBS / name).read_text().splitlines()
    line = setting["where"] and lines[int(setting["where"].removeprefix("job.py:")) - 1]
    assert line is None or setting["name"] + "=" in line
    return setting["name"], setting["value"], line is not None


def test_trainers_collator(tmp_path):
    finding = finding_of(report_on(tmp_path, "trainer.py", "collator"), "input-stall")
    assert finding["inside"].startswith("transformers: default_data_collator")
    assert setting_of(finding, "trainer.py") == ("dataloader_num_workers", "0", True)
    assert "DataLoader" not in finding["fix"] and "pin_memory" not in finding["fix"]


def test_trainers_checkpoints(tmp_path):
    finding = finding_of(report_on(tmp_path, "trainer.py", "saves"), "checkpoint-stall")
    assert finding["inside"].startswith("transformers: Trainer._save_checkpoint")
    assert setting_of(finding, "trainer.py") == ("save_steps", "10", True)


def test_trainers_evaluations(tmp_path):
    finding = finding_of(report_on(tmp_path, "trainer.py", "evaluations"), "evaluation-stall")
    assert finding["inside"] == "transformers: Trainer._evaluate"
    assert setting_of(finding, "trainer.py") == ("eval_steps", "15", True)


def test_lightnings_logs_and_validations(tmp_path):
    report = report_on(tmp_path, "lightning_logs.py")
    logs, validations = finding_of(report, "logging-stall"), finding_of(report, "evaluation-stall")
    assert setting_of(logs, "lightning_logs.py") == ("log_every_n_steps", "1", True)
    assert setting_of(validations, "lightning_logs.py") == ("val_check_interval", "10", True)


def test_lightnings_workers(tmp_path):
    finding = finding_of(report_on(tmp_path, "lightning_images.py"), "input-stall")
    assert finding["inside"].startswith("torchvision: GaussianBlur.forward")
    assert "workers compute" in finding["evidence"] and "persistent" not in finding["fix"]


def test_lightnings_checkpoints(tmp_path):
    finding = finding_of(report_on(tmp_path, "lightning_saves.py"), "checkpoint-stall")
    assert finding["inside"].startswith("lightning: ModelCheckpoint.on_train_batch_end")
    assert setting_of(finding, "lightning_saves.py") == ("every_n_train_steps", "10", True)


def test_accelerates_precision(tmp_path):
    finding = finding_of(report_on(tmp_path, "accelerate_fp32.py"), "no-tensor-cores")
    assert setting_of(finding, "accelerate_fp32.py") == ("mixed_precision", "no", True)


def test_generates_cache(tmp_path):
    # Between windows, a change in the host's load would be taken for the tracer's cost.
    report = report_on(tmp_path, "generate.py", flags=["--trace", "full"])
    finding = finding_of(report, "launch-bound")
    assert setting_of(finding, "generate.py") == ("cache_implementation", "None", False)


def test_jax_recompiles(tmp_path):
    finding = finding_of(report_on(tmp_path, "jax_shapes.py"), "recompilation")
    assert finding["where"] in ("job.py:8", "job.py:12")
    assert "JAX_EXPLAIN_CACHE_MISSES" in finding["fix"] and "torch" not in finding["fix"].lower()


def test_a_server_that_waits_for_requests(tmp_path):
    report = report_on(tmp_path, "server.py")
    assert all(finding["speedup"] is None for finding in report["findings"])
    assert "host-work" not in [finding["id"] for finding in report["findings"]]
    idle = report["gpus"][0]["steady"]["idle_ns"]
    assert idle["no-work"] > 0.7 * sum(idle.values())
    assert 0.15 < report["serving"]["load"] < 0.45
    assert report["serving"]["request"]["median_s"] == pytest.approx(0.020, rel=0.2)
