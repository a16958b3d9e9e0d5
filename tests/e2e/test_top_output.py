"""`gpuwhy top` into pipes and files."""

import csv
import os
import pwd
import re
import subprocess
import time
from datetime import datetime

import pytest
from info_support import GIB, checked, info_environment
from product import GPUWHY, gpuwhy
from top_support import replace_scenario

pytest_plugins = ["top_support"]

USER = pwd.getpwuid(os.getuid()).pw_name
FAST_CSV = ("--format", "csv", "--metrics-interval-ms", "130")


def top(scenario="", *arguments, status=0, **variables):
    result = gpuwhy("top", *arguments, env=info_environment(scenario, **variables))
    assert result.returncode == status, result.stderr
    return result


def rows_of(text):
    rows = list(csv.DictReader(text.splitlines()))
    assert all(None not in row and None not in row.values() for row in rows)
    return rows


def test_a_pipe_gets_one_plain_reading_with_every_column(start_job):
    job, other = start_job("/opt/bin/train"), start_job("serve")
    unseen = time.time_ns() // 1000 + 60_000_000
    scenario = f"gpus=2;gpu1.name=NVIDIA L4;gpu1.gpm=0;gpu0.throttle=4;gpu1.processes={other.pid}:1"
    scenario += f";gpu0.processes={job.pid}:{GIB};gpu0.busy_processes={job.pid}:35:{unseen}"
    text = top(scenario).stdout
    assert re.search(r"\n0 +H100.* 50% +40% +30% +10% .* 1755 +power +idle 50% of the time\n", text)
    assert re.search(r"\n1 +L4 +50% +n/a +n/a +n/a ", text)
    assert "GPU 1: no SM, tensor or DRAM activity: this GPU has no GPM" in text
    assert re.search(rf"\n0 +{job.pid} +{USER} .*1.00 GiB +35% +train job.py", text)
    assert "\x1b" not in text
    filtered = top(scenario, "--once", "--filter", "gpu:1", COLUMNS=40, LC_ALL="C").stdout
    assert str(other.pid) in filtered and f" {job.pid} " not in filtered
    assert filtered.isascii() and max(map(len, filtered.splitlines())) <= 40


def test_json_has_the_schema_of_info(start_job):
    job = start_job("train")
    scenario = f"gpus=2;gpu1.all=15;utilization=100;gpm.2=1;processes={job.pid}:7"
    document = checked(top(scenario, "--once", "--format", "json").stdout)
    busy, lost = document["gpus"]
    assert busy["verdict"] == {"id": "few-sms", "text": "busy, but 1% of SMs"}
    assert busy["processes"][0]["user"] == USER
    assert (lost["status"], lost["verdict"]["id"]) == ("lost", "unavailable")


def test_mig_instances_have_rows_of_their_own():
    scenario = f"mig=1:0:{GIB}:{10 * GIB},1:1:{GIB}:{10 * GIB},2:0:0:{20 * GIB}"
    text = top(scenario).stdout
    assert re.search(r"\n0 +n/a .*split by MIG\n0/1 .* 40% .* 1.0/10.0 .*\n0/2 .* 0.0/20.0 ", text)
    rows = rows_of(top(scenario, "--once", "--format", "csv").stdout)
    assert [(row["gpu_instance"], row["sm_active"]) for row in rows] == [
        ("", ""),
        ("1", "0.4"),
        ("2", "0.4"),
    ]


def test_csv_has_a_row_for_each_gpu_and_interval_and_no_formula(tmp_path):
    scenario = 'gpus=2;gpu0.name==HYPERLINK("x",1);gpu1.nvmlDeviceGetPowerUsage=3'
    top(
        scenario, "-o", tmp_path / "log.csv", "--count", 3, "--metrics-interval-ms", 130, TZ="JST-9"
    )
    rows = rows_of((tmp_path / "log.csv").read_text())
    assert [row["index"] for row in rows] == ["0", "1"] * 3
    assert rows[0]["model"] == '\'=HYPERLINK("x",1)'
    assert [row["power_w"] for row in rows[:2]] == ["300", ""]
    assert (rows[0]["gpu_utilization"], rows[0]["memory_used_bytes"]) == ("0.5", str(GIB))
    times = [datetime.strptime(row["time"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp() for row in rows]
    assert times[0] < times[2] < times[4] and abs(times[0] - time.time()) < 60


def test_csv_streams_through_a_hang_and_ends_with_its_reader(tmp_path):
    scenario = tmp_path / "scenario"
    replace_scenario(scenario, "gpus=2")
    command = ["timeout", "30", GPUWHY, "top", *FAST_CSV]
    environment = info_environment(FAKE_NVML_FILE=scenario)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        reader = csv.DictReader(process.stdout)
        rows = [next(reader), next(reader)]
        replace_scenario(scenario, "gpus=2;gpu1.all=hang")
        while rows[-1]["status"] != "unresponsive":
            rows.append(next(reader))
        process.stdout.close()
        assert process.wait() == 0
    assert rows[-1]["gpu_utilization"] == ""
    counts = [sum(row["index"] == index for row in rows) for index in "01"]
    assert counts[0] > counts[1], "the hung GPU's last reading was repeated"


def test_the_host_alone(tmp_path):
    log = tmp_path / "calls"
    result = top("", *FAST_CSV, "--count", 1, "--allow-gpu-metrics", "off", FAKE_NVML_LOG=log)
    (row,) = rows_of(result.stdout)
    assert row["index"] == "" and int(row["host_memory_total_bytes"]) > 0
    assert not log.exists()


@pytest.mark.parametrize("arguments", [(), FAST_CSV])
def test_a_failing_driver_exits_3(arguments):
    assert "mismatch" in top("nvmlInit_v2=18", *arguments, status=3).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--sort", "size"), "'size' is not one of gpu, pid"),
        (("--format", "json", "--filter", "x"), "only text"),
        (("--count", "2"), "needs --format csv"),
        (("--format", "csv", "--count", "-1"), "'-1' is not a whole number"),
        (("--format", "csv", "-o", "/dev/full"), "No space left"),
        (("--allow-metrics", "0"), "nothing to show"),
    ],
)
def test_bad_usage_names_its_cause(arguments, cause):
    assert cause in top("", *arguments, status=2).stderr
