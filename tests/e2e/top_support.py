"""Fixtures for the tests of `gpuwhy top`. PYTEST_DONT_REWRITE"""

import subprocess
import sys

import pytest
from product import BUILD

# Outside the host's pid namespace, only a process with the driver mapped is taken for a GPU's.
HOLDER = """
import mmap, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
with open(sys.argv[1], "rb") as library:
    mapped = mmap.mmap(library.fileno(), 0, prot=mmap.PROT_READ)
print(flush=True)
sys.stdin.read()
"""
FAKE_DRIVER = BUILD / "tests" / "fakes" / "nvml"


def replace_scenario(path, entries):
    path.with_suffix(".new").write_text(entries)
    path.with_suffix(".new").rename(path)


@pytest.fixture
def start_job(tmp_path):
    """Starts a process that the fake driver may list, with `name` as its command."""
    library = tmp_path / "libcuda.so.1"
    library.write_bytes(b"0")
    (tmp_path / "job.py").write_text(HOLDER)
    jobs = []

    def start(name):
        job = subprocess.Popen(
            [name, "job.py", library.name],
            executable=sys.executable,
            cwd=tmp_path,
            env={"PYTHONHOME": sys.base_prefix},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        jobs.append(job)
        assert job.stdout.readline() == b"\n"
        return job

    yield start
    for job in jobs:
        job.communicate()
