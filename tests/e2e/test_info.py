"""The info command: its output, its options and its exit status."""

import contextlib
import ctypes.util
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest
from info_support import (
    ACTIVITY,
    GIB,
    SCHEMA,
    checked,
    info,
    info_environment,
    info_json,
    info_text,
    only_gpu,
    row,
)
from product import GPUWHY


def on_terminal(columns, scenario="", **variables):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = info_environment(scenario, **variables)
    output = b""
    with subprocess.Popen([GPUWHY, "info"], stdout=terminal, env=env):
        os.close(terminal)
        # A terminal whose other end is closed gives an error, not an end of file.
        with contextlib.suppress(OSError):
            while chunk := os.read(reader, 4096):
                output += chunk
    os.close(reader)
    return output.decode()


def test_the_schema_is_a_valid_one():
    SCHEMA.check_schema(SCHEMA.schema)


@pytest.mark.parametrize(
    ("bits", "reason"), [(0x200, "board-limit"), (0x400, "reliability"), (0x8000, "other")]
)
def test_no_reason_for_throttling_passes_for_none(bits, reason):
    assert only_gpu(f"throttle={bits}")["throttle_reasons"] == [reason]
    assert re.search(f"Throttled +{reason}", info_text(f"throttle={bits}"))


def test_json_gives_each_reading_in_its_unit():
    gpu = only_gpu("throttle=0x25;ecc_corrected=3;ecc_uncorrected=1;energy_mj=22000500")
    expected = {
        "model": "NVIDIA H100 80GB HBM3",
        "uuid": "GPU-00000000-0000-0000-0000-000000000000",
        "bus_id": "0000:3b:00.0",
        "compute_capability": 90,
        "status": "ok",
        "gpu_utilization": 0.5,
        "memory_utilization": 0.2,
        "memory_used_bytes": GIB,
        "memory_total_bytes": 80 * GIB,
        "power_w": 300,
        "power_limit_w": 700,
        "energy_j": 22000.5,
        "temperature_c": 45,
        "sm_clock_mhz": 1755,
        "max_sm_clock_mhz": 1980,
        "memory_clock_mhz": 2619,
        "throttle_reasons": ["power-cap", "thermal"],
        "ecc_corrected_errors": 3,
        "ecc_uncorrected_errors": 1,
        "activity": None,
        "processes": [],
        "missing": {},
    }
    assert {key: gpu[key] for key in expected} == expected


def test_text_gives_the_same_readings():
    text = info_text("throttle=4", *ACTIVITY)
    assert "GPU 0: NVIDIA H100 80GB HBM3 (0000:3b:00.0)" in text
    assert row(text, "Utilization") == "50%"
    assert row(text, "Activity").startswith("SMs 40% · occupancy 25% · DRAM 10%")
    assert row(text, "Memory") == "1.00 GiB of 80.0 GiB · 512 MiB reserved"
    assert row(text, "Power") == "300 W of 700 W"
    assert row(text, "Throttled") == "power-cap"


def test_the_host_agrees_with_the_system():
    host = info_json("", "--activity", "--metrics-interval-ms", 200)["host"]
    assert host["cpu_count"] == os.cpu_count()
    assert 0 < host["usable_cpu_cores"] <= len(os.sched_getaffinity(0))
    assert 0 < host["memory_used_bytes"] < host["memory_total_bytes"]
    assert host["cpu_utilization"] is not None


def test_without_activity_nothing_slow_is_asked_and_nothing_twice(tmp_path):
    info_text(FAKE_NVML_LOG=tmp_path / "calls")
    calls = (tmp_path / "calls").read_text()
    for slow in ("Gpm", "ProcessUtilization", "Shutdown"):
        assert slow not in calls
    assert calls.count("nvmlInit") == calls.count("TotalEnergy") == 1


@pytest.mark.skipif(bool(ctypes.util.find_library("nvidia-ml")), reason="a driver is installed")
def test_no_driver_is_said_once_and_is_no_error():
    result = info("", "--format", "json", driver="none")
    document = checked(result.stdout)
    assert result.returncode == 0
    assert result.stderr.count("no NVIDIA driver") == 1
    assert (document["driver"]["status"], document["gpus"]) == ("absent", [])
    assert document["host"]["memory_total_bytes"] > 0
    assert "driver" not in info_text(driver="none")


@pytest.mark.parametrize(
    ("scenario", "cause", "remedy"),
    [
        ("nvmlInit_v2=18", "version mismatch", "reboot"),
        ("nvmlInit_v2=999", "NVML error 999", "restart the container"),
        ("nvmlInit_v2=9", "Driver Not Loaded", "kernel module"),
        ("nvmlDeviceGetCount_v2=4", "Insufficient Permissions", "/dev/nvidiactl"),
    ],
)
def test_a_failing_driver_exits_3_with_cause_and_remedy(scenario, cause, remedy):
    result = info(scenario, "--format", "json")
    document = checked(result.stdout)
    assert result.returncode == 3
    assert cause in result.stderr and remedy in result.stderr
    assert document["driver"]["status"] == "failed"
    assert document["host"]["memory_total_bytes"] > 0


def test_a_damaged_library_is_a_failure_and_not_an_absence(tmp_path):
    (tmp_path / "libnvidia-ml.so.1").write_bytes(b"")
    result = info(driver=tmp_path)
    assert result.returncode == 3
    assert "Reinstall" in result.stderr


def test_a_driver_with_no_gpus_is_no_failure():
    assert "0 GPUs" in info_text("gpus=0")


def test_a_hung_gpu_does_not_hold_back_the_others():
    gpus = info_json("gpus=3;gpu1.nvmlDeviceGetPowerUsage=hang", *ACTIVITY)["gpus"]
    assert [gpu["status"] for gpu in gpus] == ["ok", "unresponsive", "ok"]
    assert [gpu["gpu_utilization"] for gpu in gpus] == [0.5, None, 0.5]
    assert gpus[1]["uuid"].endswith("01")
    assert gpus[2]["activity"]["sm_active"] == 0.4


@pytest.mark.parametrize("flag", ["--allow-metrics", "--allow-gpu-metrics"])
def test_nvml_is_not_loaded_when_switched_off(flag, tmp_path):
    document = info_json("", flag, "OFF", *ACTIVITY, FAKE_NVML_LOG=tmp_path / "calls")
    assert not (tmp_path / "calls").exists()
    assert (document["driver"]["status"], document["gpus"]) == ("off", [])
    assert (document["host"]["cpu_count"] is None) == (flag == "--allow-metrics")


def test_the_host_is_left_out_when_switched_off():
    document = info_json("", "--allow-cpu-metrics", "0")
    assert set(document["host"].values()) == {None}
    assert len(document["gpus"]) == 1


def test_the_interval_is_the_activity_window():
    gpu = only_gpu("", "--activity", "--metrics-interval-ms", 700)
    assert gpu["activity"]["window_s"] >= 0.7


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--metrics-interval-ms", "9"),
        ("--metrics-interval-ms", "86400001"),
        ("--metrics-interval-ms", "-20"),
        ("--metrics-interval-ms", "20.5"),
        ("--allow-metrics", "yes"),
        ("--format", "yaml"),
    ],
)
def test_a_bad_value_exits_2_and_is_named(flag, value):
    result = info("", f"{flag}={value}")
    assert (result.returncode, result.stdout) == (2, "")
    assert f"'{value}'" in result.stderr


def test_an_output_file_takes_its_format_from_its_extension(tmp_path):
    assert info_text("", "-o", tmp_path / "gpus.json") == ""
    assert len(checked((tmp_path / "gpus.json").read_text())["gpus"]) == 1


def test_names_from_the_driver_stay_text():
    scenario = os.fsdecode(b'name=\xf8\x1b[2J"\\{}%s\xe2\x80\xae H100\x07;uuid=GPU-\r\x1b]0')
    model = only_gpu(scenario)["model"]
    assert model.startswith("\ufffd") and '"\\{}%s' in model and "H100" in model
    for output in (model, info_text(scenario)):
        assert not set(output) & set("\x1b\x07\r\u202e")


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_text_fits_the_terminal(columns):
    scenario = f"gpm=0;all=0;name={'Long name ' * 9};nvmlDeviceGetPowerUsage=3;mig=1:0:1:9"
    widest = max(map(len, on_terminal(columns, scenario, NO_COLOR=1).splitlines()))
    assert columns - 20 < widest <= columns


def test_colour_is_only_for_terminals_that_want_it():
    assert "\x1b[" in on_terminal(80)
    assert "\x1b" not in on_terminal(80, NO_COLOR=1) + on_terminal(80, TERM="dumb") + info_text()


@pytest.mark.parametrize(
    ("variables", "is_ascii"),
    [
        ({}, False),
        ({"LANG": "xx_XX.UTF-8"}, False),
        ({"LC_CTYPE": "UTF-8"}, False),
        ({"LANG": "xx_XX.ISO-8859-1"}, True),
        ({"LANG": "C.UTF-8", "LC_CTYPE": "POSIX"}, True),
    ],
)
def test_unicode_follows_the_first_locale_that_is_named(variables, is_ascii):
    settings = {"LC_ALL": "", "LC_CTYPE": "", "LANG": "", **variables}
    assert info_text("", *ACTIVITY, **settings).isascii() == is_ascii


def test_a_utf8_locale_need_not_say_so_in_its_name(tmp_path):
    subprocess.run(["localedef", "-i", "en_IN", "-f", "UTF-8", tmp_path / "en_IN"], check=True)
    assert not info_text("", *ACTIVITY, LOCPATH=tmp_path, LC_ALL="en_IN").isascii()


def test_text_is_ascii_outside_utf8_locales():
    assert info_text("", *ACTIVITY, LC_ALL="C").isascii()
