"""The series and flags of `gpuwhy serve`."""

import os
import re
import socket
import subprocess

import pytest
from product import environment, gpuwhy
from serve_support import GIB, prometheus_tool, uuid

SMS = "gpuwhy_gpu_sm_active_ratio"


def test_tritons_nine_series_have_its_units_and_only_its_label(serve):
    exporter = serve("utilization=37;power_mw=312500;energy_mj=9000000")
    exporter.page_with("nv_energy_consumption", 0)
    exporter.set("utilization=37;power_mw=312500;energy_mj=9001500")
    exporter.page_with("nv_energy_consumption", 1.5)
    page = exporter.page_with("nv_cpu_utilization")
    expected = {
        "nv_gpu_utilization": "0.37",
        "nv_gpu_memory_total_bytes": str(80 * GIB),
        "nv_gpu_memory_used_bytes": str(GIB),
        "nv_gpu_power_usage": "312.5",
        "nv_gpu_power_limit": "700",
        "nv_energy_consumption": "1.5",
    }
    for name, value in expected.items():
        assert f'\n{name}{{gpu_uuid="{uuid(0)}"}} {value}\n' in page.text
    host = {"nv_cpu_utilization", "nv_cpu_memory_total_bytes", "nv_cpu_memory_used_bytes"}
    assert page.names("nv_") == host | set(expected)
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert page.series("nv_cpu_memory_total_bytes") == [({}, total)]
    assert 0 < page.value("nv_cpu_memory_used_bytes") < total
    assert page.value("nv_cpu_utilization") <= 1


def test_dcgms_series_have_its_units_and_labels(serve):
    scenario = "minor=6;energy_mj=123456789012;encoder=7;decoder=8;pcie_replays=3;gpm.1=66"
    exporter = serve(f"{scenario};correctable_rows=2;uncorrectable_rows=1", NODE_NAME="node7")
    page = exporter.page_with(SMS)
    assert {name[8:]: page.value(name) for name in page.names("DCGM_FI_")} == {
        "DEV_SM_CLOCK": 1755,
        "DEV_MEM_CLOCK": 2619,
        "DEV_GPU_TEMP": 45,
        "DEV_MEMORY_TEMP": 52,
        "DEV_POWER_USAGE": 300,
        "DEV_TOTAL_ENERGY_CONSUMPTION": 123456789012,
        "DEV_PCIE_REPLAY_COUNTER": 3,
        "DEV_GPU_UTIL": 50,
        "DEV_MEM_COPY_UTIL": 20,
        "DEV_ENC_UTIL": 7,
        "DEV_DEC_UTIL": 8,
        "DEV_XID_ERRORS": 0,
        "DEV_FB_FREE": 81920 - 1024 - 512,
        "DEV_FB_USED": 1024,
        "DEV_FB_RESERVED": 512,
        "DEV_VGPU_LICENSE_STATUS": 0,
        "DEV_UNCORRECTABLE_REMAPPED_ROWS": 1,
        "DEV_CORRECTABLE_REMAPPED_ROWS": 2,
        "DEV_ROW_REMAP_FAILURE": 0,
        "PROF_GR_ENGINE_ACTIVE": 0.66,
        "PROF_PIPE_TENSOR_ACTIVE": 0.3,
        "PROF_DRAM_ACTIVE": 0.1,
        "PROF_PCIE_TX_BYTES": 20 << 20,
        "PROF_PCIE_RX_BYTES": 21 << 20,
    }
    assert page.labels("DCGM_FI_DEV_GPU_TEMP") == {
        "gpu": "0",
        "UUID": uuid(0),
        "pci_bus_id": "00000000:3B:00.0",
        "device": "nvidia0",
        "modelName": "NVIDIA H100 80GB HBM3",
        "Hostname": "node7",
        "hostname": "node7",
        "DCGM_FI_DRIVER_VERSION": page.labels("gpuwhy_build_info")["driver_version"],
    }


def test_own_series_are_in_base_units(serve):
    page = serve("throttle=0x20;ecc_corrected=4").page_with(SMS)
    assert page.series(SMS) == [({"gpu": "0", "uuid": uuid(0)}, 0.4)]
    assert page.value("gpuwhy_gpu_tensor_active_ratio") == 0.3
    assert page.value("gpuwhy_gpu_dram_active_ratio") == 0.1
    assert page.value("gpuwhy_gpu_sm_clock_hertz") == 1755e6
    assert page.value("gpuwhy_gpu_link_bytes_per_second", link="nvlink", direction="rx") == 60 << 20
    assert page.value("gpuwhy_gpu_ecc_errors_total", kind="corrected") == 4
    throttled = page.series("gpuwhy_gpu_throttled")
    assert [labels["reason"] for labels, value in throttled if value] == ["thermal"]


def test_newer_reasons_for_throttling_have_their_series(serve):
    throttled = serve("throttle=0x8601").page_with(SMS).series("gpuwhy_gpu_throttled")
    reasons = {labels["reason"] for labels, value in throttled if value}
    assert reasons == {"board_limit", "reliability", "other"}


def test_unknown_and_impossible_readings_are_absent_and_the_gpu_is_still_listed(serve):
    page = serve("nvmlDeviceGetTemperature=3;utilization=2619;gpm=0").page_with("gpuwhy_gpu_up", 1)
    absent = r"GPU_TEMP|temperature|GPU_UTIL|gpu_utilization|active|PROF"
    assert not [name for name in page.names() if re.search(absent, name)]
    assert page.value("gpuwhy_gpu_rejected_readings_total") >= 1
    assert page.labels("gpuwhy_gpu_info")["bus_id"] == "0000:3b:00.0"
    assert page.value("nv_gpu_power_usage") == 300


def test_mig_instances_are_counted_once_and_so_is_their_gpu(serve):
    scenario = f"mig=1:0:{GIB}:{40 * GIB},1:1:{GIB}:{40 * GIB},2:0:{2 * GIB}:{10 * GIB}"
    page = serve(f"{scenario};processes=5000001:64:2").page_with(SMS, gpu_instance=2)
    used = page.series("DCGM_FI_DEV_FB_USED")
    assert [(one["GPU_I_ID"], one["GPU_I_PROFILE"], mib) for one, mib in used] == [
        ("1", "1g.10gb", 1024),
        ("2", "1g.10gb", 2048),
    ]
    assert page.value("DCGM_FI_DEV_POWER_USAGE") == 300
    assert page.value("nv_gpu_memory_used_bytes") == 3 * GIB
    assert page.value("nv_gpu_utilization") is None
    assert page.value("gpuwhy_mig_memory_total_bytes", gpu_instance=2) == 10 * GIB
    assert page.labels("gpuwhy_workload_memory_bytes")["gpu_instance"] == "2"
    assert [held for _, held in page.series("gpuwhy_gpu_held")] == [0, 1]


def test_xids_are_counted_by_code(serve):
    exporter = serve("gpus=2;gpu1.nvmlDeviceRegisterEvents=3")
    exporter.page_with("gpuwhy_gpu_xid_watch_up", 1, gpu=0)
    exporter.set("gpus=2;xids=31,31,79")
    page = exporter.page_with("gpuwhy_gpu_xid_errors_total", 1, code=79)
    assert page.value("gpuwhy_gpu_xid_errors_total", code=31) == 2
    assert page.value("DCGM_FI_DEV_XID_ERRORS", gpu=0, err_code=79) == 79
    assert page.value("gpuwhy_gpu_xid_watch_up", gpu=1) == 0
    assert page.value("DCGM_FI_DEV_XID_ERRORS", gpu=1) is None


def test_promtool_accepts_awkward_text_and_objects_only_to_borrowed_names(serve):
    exporter = serve('gpus=2;gpu1.mig=1:0:1:9;name=a"b\\c\udcf8\x1b', NODE_NAME="x\ny")
    page = exporter.page_with(SMS)
    assert page.labels("gpuwhy_gpu_info", gpu=0)["model"].startswith('a"b\\c\ufffd')
    check = [prometheus_tool("promtool"), "check", "metrics"]
    result = subprocess.run(check, input=page.text, capture_output=True, text=True)
    remarks = (result.stdout + result.stderr).splitlines()
    assert remarks and all(line.startswith(("nv_", "DCGM_FI_")) for line in remarks), remarks


@pytest.mark.parametrize(
    ("flags", "prefixes"),
    [
        ("--metrics-names=triton", {"nv_gpu", "nv_energy", "nv_cpu"}),
        ("--metrics-names=dcgm,triton --allow-cpu-metrics=OFF", {"nv_gpu", "nv_energy", "DCGM_FI"}),
        ("--allow-gpu-metrics=0", {"nv_cpu", "gpuwhy_host", "gpuwhy_build"}),
        ("--allow-metrics=False --allow-gpu-metrics=on", {"gpuwhy_build"}),
    ],
)
def test_flags_pick_the_series(serve, tmp_path, flags, prefixes):
    exporter = serve("", *flags.split(), FAKE_NVML_LOG=tmp_path / "calls")
    exporter.page_when(lambda page: {"_".join(n.split("_")[:2]) for n in page.names()} == prefixes)
    assert (tmp_path / "calls").exists() == ("nv_gpu" in prefixes)
    assert exporter.health() == (200, "ok\n")


def refused(*flags):
    result = gpuwhy("serve", "--kubelet-socket", "off", *flags, env=environment(["nvml"]))
    assert result.returncode == 2
    return result.stderr


@pytest.mark.parametrize(
    "flag",
    [
        "--metrics-port=65536",
        "--metrics-port=-1",
        "--metrics-names=nvml",
        "--idle-after-s=1.5",
        "--allow-metrics=yes",
        "--metrics-interval-ms=0",
    ],
)
def test_a_bad_flag_is_named(flag):
    name, value = flag.split("=")
    assert f"{name}: '{value}' is not" in refused(flag)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on 127.0.0.1:{port}: Address" in refused("--metrics-port", port)
