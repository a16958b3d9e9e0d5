"""`status`, the finding in `top` and `run --max-size`, on a launch-bound job."""

import json
import os
import subprocess
import time

import pytest

pytestmark = pytest.mark.alone


def test_a_running_job_is_reported_on_and_traced_on_request(run, gpuwhy, workload, record_property):
    scope = {"GPUWHY_STATUS_SCOPE": f"gpu-test-{os.getpid()}"}

    def ask(*words):
        env = {**os.environ, **scope, "COLUMNS": "400"}
        return subprocess.check_output([gpuwhy, *words], env=env, text=True)

    def status(*flags):
        return json.loads(ask("status", "--format", "json", *flags))

    # At this budget, windows are minutes apart.
    run(workload, "launch-bound", 10**7, flags=["--overhead", "0.01"], variables=scope)
    time.sleep(6)
    began = time.monotonic()
    before = status()
    record_property("status, seconds", round(time.monotonic() - began, 2))
    assert before["findings"][0]["id"] == "launch-bound"
    assert status("--trace-now")["steps"]["count"] > before["steps"]["count"]
    assert before["findings"][0]["title"] in ask("top", "--once")


def test_a_thinned_recording_still_counts_every_step(run, workload):
    steps = 4000
    job = run(workload, "launch-bound", steps, flags=["--trace", "full", "--max-size", "1M"])
    report = job.report()
    assert (job.folder / "job.gpuwhy").stat().st_size <= 1 << 20
    assert "thinned" in {note["id"] for note in report["notes"]}
    assert report["trace"]["windows"]["estimated_steps"] == pytest.approx(steps, rel=0.01)
