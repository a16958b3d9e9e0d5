"""What drivers and GPUs get wrong or leave out, as `gpuwhy info` shows it."""

import os

import pytest
from info_support import ACTIVITY, GIB, info_json, info_text, only_gpu, row

# Above the kernel's highest pid, so that no local process has them.
FIRST, SECOND = 5_000_001, 5_000_002
ALL_ONES = 2**64 - 1


def memory_by_pid(gpu):
    return [(process["pid"], process["memory_bytes"]) for process in gpu["processes"]]


@pytest.mark.parametrize("driver", ["nvml", "nvml/r535", "nvml/r440"])
@pytest.mark.parametrize("count", [1, 2, 64, 300])
def test_process_records_are_read_at_each_releases_size(driver, count):
    expected = [(FIRST + i, GIB + i) for i in range(count)]
    scenario = "processes=" + ",".join(f"{pid}:{size}" for pid, size in expected)
    assert memory_by_pid(only_gpu(scenario, driver=driver)) == expected


def test_a_process_in_several_lists_has_one_row():
    gpu = only_gpu(f"processes={FIRST}:7;graphics_processes={FIRST}:7,{SECOND}:9")
    assert memory_by_pid(gpu) == [(FIRST, 7), (SECOND, 9)]


def test_process_memory_that_is_unavailable_is_null():
    scenario = f"processes={FIRST}:{ALL_ONES},{SECOND}:9"
    assert memory_by_pid(only_gpu(scenario)) == [(FIRST, None), (SECOND, 9)]
    assert row(info_text(scenario), "Processes").endswith("n/a")


def test_a_pid_from_another_namespace_keeps_its_row_without_a_name():
    scenario = f"processes={FIRST}:7"
    (process,) = only_gpu(scenario)["processes"]
    assert (process["resolved"], process["name"], process["memory_bytes"]) == (False, None, 7)
    assert "not identified" in row(info_text(scenario), "Processes")


def test_reserved_memory_is_shown_apart_or_else_marked():
    scenario = "memory_used=0;memory_reserved=308000000"
    keys = ("memory_used_bytes", "memory_reserved_bytes", "memory_used_includes_reserved")
    new, old = only_gpu(scenario), only_gpu(scenario, driver="nvml/r440")
    assert [new[key] for key in keys] == [0, 308_000_000, False]
    assert [old[key] for key in keys] == [308_000_000, None, True]
    assert "with what the driver reserves" in info_text(scenario, driver="nvml/r440")


def test_a_version_error_is_not_called_unsupported():
    gpu = only_gpu("nvmlDeviceGetMemoryInfo_v2=25;nvmlGpmQueryDeviceSupport=25", *ACTIVITY)
    assert "version mismatch" in gpu["missing"]["memory_reserved_bytes"]
    assert "version mismatch" in gpu["missing"]["activity"]
    assert gpu["memory_total_bytes"] == 80 * GIB


def test_an_unsupported_reading_is_null_with_its_reason():
    scenario = "nvmlDeviceGetTemperature=3"
    gpu = only_gpu(scenario)
    assert (gpu["temperature_c"], gpu["power_w"]) == (None, 300)
    assert gpu["missing"] == {"temperature_c": "not supported by this GPU"}
    assert row(info_text(scenario), "Temperature") == "n/a"


def test_a_gpu_with_no_readings_still_has_its_identity():
    answered = ("GetHandleByIndex_v2", "GetName", "GetUUID")
    gpu = only_gpu("all=3;" + ";".join(f"nvmlDevice{call}=0" for call in answered))
    assert gpu["status"] == "ok" and gpu["uuid"].startswith("GPU-")
    for key in ("gpu_utilization", "memory_used_bytes", "power_w", "energy_j", "processes"):
        assert gpu[key] is None and key in gpu["missing"]


@pytest.mark.parametrize("answers", [False, True])
@pytest.mark.parametrize(
    ("processes", "used"), [("", 0), (f"{FIRST}:7,{SECOND}:9", 16), (f"{FIRST}:{ALL_ONES}", None)]
)
def test_a_gpu_that_shares_the_hosts_memory_uses_its_processes_sum(answers, processes, used):
    host = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    memory = "nvmlDeviceGetMemoryInfo_v2=3;nvmlDeviceGetMemoryInfo=3"
    if answers:
        memory = f"memory_total={host};memory_used={host // 4};memory_reserved=0"
    gpu = only_gpu(f"{memory};processes={processes}")
    assert (gpu["memory_used_bytes"], gpu["memory_total_bytes"]) == (used, None)
    assert gpu["shared_memory_pool_bytes"] == host


@pytest.mark.parametrize(
    ("scenario", "key"),
    [
        ("utilization=4294967295", "gpu_utilization"),
        ("utilization=2619", "gpu_utilization"),
        ("temperature=0", "temperature_c"),
        ("power_mw=4294967295;energy_mj=1", "power_w"),
        ("sm_clock=4294967295", "sm_clock_mhz"),
        ("energy_mj=9223372036854775792", "energy_j"),
        ("ecc_corrected=9223372036854775792", "ecc_corrected_errors"),
        ("memory_used=140737488355328", "memory_used_bytes"),
        ("memory_total=140737488355328", "memory_total_bytes"),
        (f"throttle={ALL_ONES}", "throttle_reasons"),
        ("processes=0:4096", "processes"),
    ],
)
def test_an_impossible_value_is_rejected_and_counted(scenario, key):
    gpu = only_gpu(scenario)
    assert (gpu[key], gpu["rejected_readings"]) == (None, 1)
    assert "impossible" in gpu["missing"][key]


def test_mig_instances_are_listed_and_their_memory_is_counted_once():
    scenario = f"mig=1:0:10:100,1:1:10:100,2:0:5:200;processes={FIRST}:10:1,{SECOND}:5:2"
    gpu = only_gpu(scenario, *ACTIVITY)
    instances = gpu["mig_instances"]
    ids = [(each["gpu_instance"], each["compute_instance"]) for each in instances]
    assert ids == [(1, 0), (1, 1), (2, 0)]
    assert [each["activity"]["sm_active"] for each in instances] == [0.4] * 3
    assert (gpu["memory_used_bytes"], gpu["memory_total_bytes"]) == (15, 300)
    assert (gpu["mig_enabled"], gpu["gpu_utilization"], gpu["activity"]) == (True, None, None)
    assert [(each["pid"], each["gpu_instance"]) for each in gpu["processes"]] == [
        (FIRST, 1),
        (SECOND, 2),
    ]
    text = info_text(scenario)
    assert row(text, "Utilization") == "n/a"
    assert all(each["uuid"] in text for each in instances)


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("nvmlDeviceGetHandleByIndex_v2=999", "lost"),
        ("nvmlDeviceGetHandleByIndex_v2=15", "lost"),
        ("nvmlDeviceGetPowerUsage=15", "lost"),
        ("nvmlDeviceGetHandleByIndex_v2=4", "denied"),
    ],
)
def test_a_gpu_that_is_down_keeps_its_place_among_the_others(fault, status):
    scenario = f"gpus=4;gpu2.{fault}"
    gpus = info_json(scenario)["gpus"]
    assert [gpu["status"] for gpu in gpus] == ["ok", "ok", status, "ok"]
    assert [gpu["gpu_utilization"] for gpu in gpus] == [0.5, 0.5, None, 0.5]
    assert (gpus[3]["index"], gpus[3]["uuid"][-2:]) == (3, "03")
    assert row(info_text(scenario), "Status").startswith(status)


def test_the_minor_number_is_not_the_index():
    gpus = info_json("gpus=2;gpu0.minor=6;gpu1.minor=0", CUDA_VISIBLE_DEVICES=1)["gpus"]
    assert [(gpu["index"], gpu["minor_number"]) for gpu in gpus] == [(0, 6), (1, 0)]


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("00000000:3B:00.0", "0000:3b:00.0"),
        ("0000:3b:00.0", "0000:3b:00.0"),
        ("03F8CFDD:00:00.0", "3f8cfdd:00:00.0"),
        ("junk", None),
    ],
)
def test_bus_ids_are_spelt_as_linux_does(given, shown):
    assert only_gpu(f"bus_id={given}")["bus_id"] == shown


def test_energy_of_a_whole_module_is_marked():
    assert only_gpu("name=NVIDIA GH200 480GB")["energy_covers_module"]
    assert not only_gpu("name=NVIDIA H200")["energy_covers_module"]
    assert "whole module" in info_text("name=NVIDIA GH200 480GB")


def test_each_gpm_metric_comes_from_its_own_slot():
    activity = only_gpu("", *ACTIVITY)["activity"]
    del activity["window_s"]
    assert activity == {
        "engine_active": 0.5,
        "sm_active": 0.40,
        "sm_occupancy": 0.25,
        "tensor_active": 0.30,
        "dram_active": 0.10,
        "fp64_active": 0.11,
        "fp32_active": 0.12,
        "fp16_active": 0.13,
        "pcie_tx_bytes_per_s": 20 << 20,
        "pcie_rx_bytes_per_s": 21 << 20,
        "nvlink_rx_bytes_per_s": 60 << 20,
        "nvlink_tx_bytes_per_s": 61 << 20,
    }


def test_a_gpm_metric_that_fails_or_is_junk_spares_the_rest():
    gpu = only_gpu("gpm.60=error;gpm.5=nan;gpm.10=2619", *ACTIVITY)
    absent = {key for key, value in gpu["activity"].items() if value is None}
    assert (
        absent == set(gpu["missing"]) == {"nvlink_rx_bytes_per_s", "tensor_active", "dram_active"}
    )


@pytest.mark.parametrize(
    ("scenario", "driver", "reason"),
    [
        ("gpm=0", "nvml", "Hopper"),
        ("", "nvml/r440", "newer driver"),
        ("nvmlGpmSampleGet=4", "nvml", "Permissions"),
        ("nvmlGpmSampleGet=3;gpm_streaming=0", "nvml", "streaming is switched off"),
    ],
)
def test_without_gpm_the_rest_is_given_and_the_gap_is_explained(scenario, driver, reason):
    gpu = only_gpu(scenario, *ACTIVITY, driver=driver)
    assert (gpu["activity"], gpu["gpu_utilization"]) == (None, 0.5)
    assert reason in gpu["missing"]["activity"]
    assert reason in info_text(scenario, *ACTIVITY, driver=driver, COLUMNS=160)
