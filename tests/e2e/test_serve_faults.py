"""`gpuwhy serve` with a driver that hangs, goes and comes back."""

import ctypes.util
import shutil
import signal

import pytest
from product import BUILD
from serve_support import eventually, uuid

UP = "gpuwhy_gpu_up"
STATE = {
    UP,
    "gpuwhy_gpu_info",
    "gpuwhy_gpu_down_reason",
    "gpuwhy_gpu_sample_age_seconds",
    "gpuwhy_gpu_rejected_readings_total",
    "gpuwhy_gpu_xid_watch_up",
}


def names_for(page, gpu):
    return {name for name, labels, _ in page.samples if uuid(gpu) in labels.values()}


def test_a_scrape_never_calls_the_driver(serve, tmp_path):
    exporter = serve(interval_ms=3_600_000, FAKE_NVML_LOG=tmp_path / "calls")
    exporter.page_with(UP, 1)
    exporter.page_when(lambda page: page.value("gpuwhy_gpu_sample_age_seconds") > 0.3)
    calls = (tmp_path / "calls").read_text()
    exporter.page_when(lambda page: page.value("gpuwhy_gpu_sample_age_seconds") > 0.8)
    assert exporter.health() == (200, "ok\n")
    assert (tmp_path / "calls").read_text() == calls


def test_a_hung_gpu_loses_its_values_while_the_other_stays_fresh(serve):
    exporter = serve("gpus=2")
    exporter.page_with(UP, 1, gpu=1)
    exporter.page_with(UP, 1, gpu=0)
    threads = exporter.count("task")
    exporter.set("gpus=2;gpu1.nvmlDeviceGetPowerUsage=hang;gpu0.utilization=77")
    page = exporter.page_with("gpuwhy_gpu_down_reason", gpu=1, reason="unresponsive")
    assert names_for(page, 1) == STATE
    assert page.value("gpuwhy_gpu_sample_age_seconds", gpu=1) >= 5
    assert page.value("gpuwhy_gpu_utilization_ratio", gpu=0) == 0.77
    status, text = exporter.health()
    assert status == 200 and text.startswith("degraded\nGPU 1 is unresponsive")
    assert exporter.count("task") == threads

    exporter.set("gpus=2")
    exporter.page_with("nv_gpu_utilization", 0.5, gpu_uuid=uuid(1))


def test_a_gpu_is_not_called_down_until_its_first_sample_is_overdue(serve):
    exporter = serve("nvmlDeviceGetPowerUsage=hang")
    exporter.page_with(UP, 0)
    status, text = exporter.health()
    assert status == 503 and "no answer from the driver" in text
    assert "not answered yet" not in exporter.stderr


def test_a_lost_gpu_keeps_its_number_and_is_logged_once(serve):
    exporter = serve("gpus=3")
    exporter.page_with(UP, 1, gpu=1)
    exporter.set("gpus=3;gpu1.all=15")
    page = exporter.page_with("gpuwhy_gpu_down_reason", gpu=1, reason="lost")
    assert names_for(page, 1) == STATE
    exporter.page_with("DCGM_FI_DEV_GPU_UTIL", gpu=2, UUID=uuid(2))
    eventually(lambda: "GPU 1 is lost" in exporter.stderr)
    exporter.set("gpus=3")
    eventually(lambda: "GPU 1 answers again" in exporter.stderr.partition("GPU 1 is lost")[2])
    assert exporter.stderr.count("GPU 1 is lost") == 1


def test_it_outlasts_a_reload_of_the_driver(serve):
    exporter = serve("gpus=2;energy_mj=5000000")
    exporter.page_with("nv_energy_consumption", 0, gpu_uuid=uuid(0))
    exporter.page_with(UP, 1, gpu=1)
    exporter.set("gpus=2;energy_mj=5002000")
    exporter.page_with("nv_energy_consumption", 2, gpu_uuid=uuid(0))

    exporter.set("gpus=2;all=15;nvmlInit_v2=18")
    page = exporter.page_with("gpuwhy_driver_up", 0)
    assert names_for(page, 0) == names_for(page, 1) == STATE
    status, text = exporter.health()
    assert status == 503 and "differ in version" in text

    exporter.set("energy_mj=1000")
    exporter.page_with("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", 1000)
    exporter.set("energy_mj=4000")
    page = exporter.page_with("nv_energy_consumption", 5)
    assert page.value(UP, uuid=uuid(1)) == 0, "a GPU that did not come back must not just vanish"


@pytest.mark.parametrize("at_first", ["", "gpu0.all=15"])
def test_a_lost_gpu_stays_down_until_it_answers_in_a_new_session(serve, at_first):
    exporter = serve(at_first)
    exporter.page_with(UP, 0 if at_first else 1)
    exporter.set("all=15;nvmlInit_v2=18")
    exporter.page_with("gpuwhy_driver_up", 0)
    exporter.set("nvmlDeviceGetHandleByIndex_v2=hang")
    page = exporter.page_with("gpuwhy_driver_up", 1)
    assert page.value(UP, gpu=0) == 0
    assert exporter.health()[0] == 503
    exporter.set("")
    exporter.page_with(UP, 1, uuid=uuid(0))


def test_a_container_that_lost_its_gpus_is_told_to_restart(serve):
    exporter = serve("nvmlInit_v2=999")
    eventually(lambda: "restart the container" in exporter.stderr)
    assert exporter.health()[0] == 503


@pytest.mark.skipif(bool(ctypes.util.find_library("nvidia-ml")), reason="a driver is installed")
def test_without_a_driver_it_serves_the_host_until_one_is_installed(serve, tmp_path):
    (tmp_path / "lib").mkdir()
    exporter = serve(LD_LIBRARY_PATH=tmp_path / "lib")
    page = exporter.page_with("nv_cpu_memory_total_bytes")
    assert page.value("gpuwhy_driver_up") == 0 and not page.names("DCGM")
    eventually(lambda: "no NVIDIA driver" in exporter.stderr)
    assert exporter.health()[0] == 200
    shutil.copy(BUILD / "tests/fakes/nvml/libnvidia-ml.so.1", tmp_path)
    (tmp_path / "libnvidia-ml.so.1").rename(tmp_path / "lib/libnvidia-ml.so.1")
    exporter.page_with(UP, 1)


@pytest.mark.parametrize("call", ["nvmlInit_v2", "nvmlDeviceGetPowerUsage", "nvmlShutdown"])
def test_it_answers_and_ends_on_sigterm_while_the_driver_hangs(serve, call):
    exporter = serve(f"{call}=hang")
    exporter.page_with("nv_cpu_memory_total_bytes")
    exporter.process.send_signal(signal.SIGTERM)
    assert exporter.process.wait(10) == 0
