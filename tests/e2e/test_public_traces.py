"""Reports on other projects' traces, against totals that an independent script computed."""

import gzip
import json
import sqlite3
from collections import Counter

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


def events_of(name):
    return json.loads(gzip.decompress((PUBLIC_TRACES / name).read_bytes()))["traceEvents"]


def test_collectives_have_the_counts_and_bytes_of_pytorchs_operators():
    counts, sizes = Counter(), Counter()
    for event in events_of("hta_nccl.json.gz"):
        if event["name"] == "record_param_comms" and event["args"]["Collective name"] != "wait":
            name = event["args"]["Collective name"].replace("allreduce", "all-reduce")
            counts[name] += 1
            sizes[name] += (
                event["args"]["In msg nelems"] * {"Float": 4, "Long": 8}[event["args"]["dtype"]]
            )
    rows = report_on("hta_nccl.json.gz")["collectives"]
    assert {row["name"]: (row["ranks"], row["count"], row["bytes"]) for row in rows} == {
        name: (2, counts[name], sizes[name]) for name in ("all-reduce", "broadcast")
    }


def test_waiting_found_without_clocks_is_what_one_hosts_clock_shows():
    name = "nsys_mfu_2gpu_before.sqlite"
    database = sqlite3.connect(f"file:{PUBLIC_TRACES / name}?immutable=1", uri=True)
    query = """SELECT start FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = shortName
               WHERE value LIKE 'nccl%' AND deviceId = ? ORDER BY start"""
    starts = [[start for (start,) in database.execute(query, [gpu])] for gpu in (0, 1)]
    database.close()
    row = report_on(name)["collectives"][0]
    waiting_ns = sum(abs(one - other) for one, other in zip(*starts)) / 2
    assert (row["name"], row["latest_rank"]) == ("all-to-all", 1)
    assert row["waiting_ns"] == pytest.approx(waiting_ns, rel=0.05)


def test_traces_that_kept_different_collectives_are_not_joined_wrongly():
    rows = report_on("hta_sampled_rank0.json.gz", "hta_sampled_rank1.json.gz")["collectives"]
    ranges = Counter(event["name"] for event in events_of("hta_sampled_rank0.json.gz"))
    assert {row["name"]: (row["count"], row["waiting_ns"]) for row in rows} == {
        "all-to-all": (ranges["nccl:all_to_all"], None),
        "all-gather": (ranges["nccl:_all_gather_base"], None),
        "all-reduce": (ranges["nccl:all_reduce"], None),
    }
