"""The gate of `gpuwhy diff`, on runs that differ as real processes do."""

import json
import subprocess

import pytest


@pytest.fixture
def gate(run, gpuwhy, workload):
    """Runs two workloads in turn, three times each. Gives the exit status and change at 5%."""

    def gate_on(before, after):
        sides = {"--before": [], "--after": []}
        for _ in range(3):
            for files, arguments in zip(sides.values(), (before, after), strict=True):
                job = run(workload, *arguments)
                assert job.report()["steps"]
                files.append(job.folder / "job.gpuwhy")
        words = [word for flag, files in sides.items() for word in (flag, *files)]
        command = [gpuwhy, "diff", *words, "--fail-if-slower", "5", "--format", "json"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.stdout, result.stderr
        return result.returncode, json.loads(result.stdout)["time"]

    return gate_on


@pytest.mark.alone
def test_an_unchanged_launch_bound_job_never_fails(gate, record_property):
    job = ("launch-bound", 500)
    gates = [gate(job, job) for _ in range(10)]
    figures = [f"{time['change']:+.1%} (spread {time['spread']:.1%})" for _, time in gates]
    record_property("changes of an unchanged launch-bound job", ", ".join(figures))
    assert [status for status, _ in gates] == [0] * 10


@pytest.mark.alone
def test_a_slower_gpu_bound_job_fails(gate, record_property):
    status, time = gate(("gpu-bound", 20_000), ("gpu-bound", 23_000))
    record_property("a planted slowdown of 15%", time)
    assert status == 1
    assert time["change"] == pytest.approx(0.15, abs=0.02)
