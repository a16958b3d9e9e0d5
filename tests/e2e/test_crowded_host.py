"""A job that waits for a CPU core is told so, and is neither blamed for it nor ended."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from test_lines import run_python

pytestmark = pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="no schedstat")
CORE = max(os.sched_getaffinity(0))
ENDS_HANGS = ["--hang-after", "3", "--on-hang", "exit"]


@pytest.fixture(autouse=True)
def rival():
    command = ["taskset", "-c", str(CORE), "sh", "-c", "while :; do :; done"]
    with subprocess.Popen(command) as process:
        yield
        process.kill()


def test_host_work_names_the_wait_for_a_core(tmp_path):
    script = f"""
        import gpu, os
        os.sched_setaffinity(0, [{CORE}])
        for _ in range(50):
            gpu.launch(); gpu.read_back()
            gpu.think(0.03)
    """
    finding = run_python(tmp_path, script)[1]["findings"][0]
    assert finding["id"] == "host-work" and finding["fix"].startswith("First free a core")
    assert int(re.search(r"For (\d+)% of the time, the main", finding["evidence"])[1]) >= 35


STARVES = f"""
    import gpu, os, time
    gpu.launch(); gpu.read_back()
    os.sched_setaffinity(0, [{CORE}]); os.nice(15)
"""


def test_a_starved_computation_is_no_hang(tmp_path):
    rows, _ = run_python(tmp_path, STARVES + "    gpu.think(6)", flags=ENDS_HANGS)
    assert "hangs" not in rows["stderr"]


def test_a_blocked_job_still_is(tmp_path):
    script = STARVES + "    time.sleep(50)"
    report = run_python(tmp_path, script, flags=ENDS_HANGS, status=-signal.SIGTERM)[1]
    assert report["failure"]["kind"] == "hang"
