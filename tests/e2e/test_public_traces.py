"""Reports on other projects' traces, against totals that an independent script computed."""

import json

import pytest
from product import PUBLIC_TRACES, json_of
from schemas import valid

TOTALS = PUBLIC_TRACES / "expected.json"
EXPECTED = json.loads(TOTALS.read_text()) if TOTALS.exists() else {}
# Skipping the whole module would make pytest exit with a failure.
pytestmark = pytest.mark.skipif(not EXPECTED, reason="GPUWHY_PUBLIC_TRACES names no traces")


def report_on(*names):
    return valid("report", json_of("report", *(PUBLIC_TRACES / name for name in names)))


def ids(report):
    return [finding["id"] for finding in report["findings"]]


@pytest.mark.parametrize("name", EXPECTED)
def test_totals(name):
    gpus = {str(gpu["index"]): gpu for gpu in report_on(name)["gpus"]}
    assert gpus.keys() == EXPECTED[name]["gpus"].keys()
    for index, totals in EXPECTED[name]["gpus"].items():
        assert {key: gpus[index][key] for key in totals} == totals


def test_a_loader_without_workers_is_an_input_stall():
    report = report_on("tb_resnet50_workers0.json.gz")
    assert ids(report)[0] == "input-stall"
    assert report["findings"][0]["where"] == "resnet50_profiler_api.py:42"
    assert report["steps"]["source"] == "profiler-step"
    assert report["steps"]["mean_s"] == pytest.approx(0.1776, rel=0.02)


def test_a_gpu_that_only_copies_is_copy_bound():
    assert ids(report_on("nsys_h100_2gpu_1s.sqlite"))[0] == "copy-bound"


def test_even_ranks_have_exposed_communication_and_no_straggler():
    report = report_on("hta_sampled_rank0.json.gz", "hta_sampled_rank1.json.gz")
    assert "exposed-communication" in ids(report)
    assert "straggler" not in ids(report)
    assert [rank["rank"] for rank in report["ranks"]] == [0, 1]
