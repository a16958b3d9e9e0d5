"""`gpuwhy serve` and `gpuwhy run --metrics-port` on the real driver."""

import getpass
import os
import re
import time
from http.client import HTTPConnection

import pytest

pytestmark = pytest.mark.alone


def scrape(exporter):
    """Each sample's value, by its name and labels as they are written."""
    port = re.search(r"serving http://127.0.0.1:(\d+)", exporter.stderr)
    if not port:
        return {}
    client = HTTPConnection("127.0.0.1", int(port[1]), timeout=10)
    try:
        client.request("GET", "/metrics")
        lines = client.getresponse().read().decode().splitlines()
    except ConnectionError as error:
        pytest.fail(f"{error}; status {exporter.finish().status}; {exporter.stderr[-2000:]}")
    client.close()
    samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {series: float(number) for series, number in samples}


def value(page, pattern):
    return next((number for series, number in page.items() if re.match(pattern, series)), -1)


def page_when(exporter, condition, limit_s=6):
    deadline = time.monotonic() + limit_s
    while not condition(page := scrape(exporter)):
        assert time.monotonic() < deadline, (exporter.stderr, page)
        time.sleep(0.1)
    return page


@pytest.fixture
def exporter(start, gpuwhy):
    flags = ("--metrics-port=0", "--kubelet-socket=off", "--metrics-interval-ms=300")
    user = "nobody" if os.geteuid() == 0 else None
    return start(gpuwhy, "serve", *flags, "--idle-after-s=1", user=user)


def test_without_root_one_spinning_thread_is_busy_on_few_sms(
    exporter, start, workload, record_property
):
    start(workload, "one-thread", 160)
    share = f'gpuwhy_workload_utilization_ratio.*user="{getpass.getuser()}"'
    page = page_when(exporter, lambda page: value(page, share) > 0.9)
    names = {series.partition("{")[0] for series in page}
    sms, utilization = value(page, "gpuwhy_gpu_sm_active"), value(page, "nv_gpu_utilization")
    record_property("serve, one thread", f"utilization {utilization}, SMs active {sms}")
    record_property("serve's DCGM series", sum(name.startswith("DCGM") for name in names))
    assert utilization > 0.9 and sms < 0.02
    assert sum(name.startswith("nv_") for name in names) == 9
    assert value(page, "gpuwhy_gpu_xid_watch_up") == 1
    assert value(page, "gpuwhy_gpu_held_idle{") == 0


def test_a_sleeping_holder_is_flagged_and_sigterm_ends_the_exporter(exporter, start, workload):
    start(workload, "resume", 1).wait_until_ready()
    page = page_when(exporter, lambda page: value(page, "gpuwhy_gpu_held_idle{") == 1)
    assert 0 < value(page, "gpuwhy_workload_memory") <= value(page, "nv_gpu_memory_used")
    exporter.process.terminate()
    assert exporter.finish().status == 0


def test_run_serves_the_jobs_throughput(run, workload, record_property):
    job = run(workload, "half", 500, flags=["--metrics-port=0"])
    page = page_when(job, lambda page: value(page, "gpuwhy_job_window_seconds") > 3.5, limit_s=9)
    rate, busy = value(page, "gpuwhy_job_throughput"), value(page, "gpuwhy_job_gpu_busy")
    record_property("run --metrics-port, 50 steps/s half busy", f"{rate} steps/s, busy {busy}")
    assert rate == pytest.approx(50, rel=0.03)
    assert busy == pytest.approx(0.5, abs=0.03)
    assert value(page, 'gpuwhy_job_gpu_idle_ratio.*"host-work"') > 0.4
