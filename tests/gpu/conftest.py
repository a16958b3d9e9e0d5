import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from card import Job, nvidia_smi

HERE = Path(__file__).resolve().parent
PREFIX = Path(os.environ.get("GPUWHY_PREFIX", HERE.parents[1] / "build"))


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: measures something, so needs the GPU to itself")


def pytest_terminal_summary(terminalreporter):
    stats = terminalreporter.stats
    terminalreporter.section("measured")
    for report in (r for key in ("passed", "failed", "skipped") for r in stats.get(key, [])):
        for name, value in getattr(report, "user_properties", []):
            terminalreporter.line(f"{name}: {value}")


def make_once(path, make):
    """Lets parallel workers share one result."""
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            make(path)
    return path


@pytest.fixture(scope="session")
def scratch():
    """A folder that every user can read, unlike pytest's own, the checkout or the prefix."""
    try:
        nvidia_smi("gpu=uuid")
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("nvidia-smi finds no NVIDIA GPU")
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="gpuwhy-", dir="/tmp") as own:
        folder = Path(os.environ.get("GPUWHY_SCRATCH", own))
        folder.chmod(0o755)
        yield folder


@pytest.fixture(scope="session")
def gpuwhy(scratch):
    def relocate(prefix):
        shutil.copytree(PREFIX / "lib" / "gpuwhy", prefix / "lib" / "gpuwhy")
        (prefix / "bin").mkdir()
        shutil.copy(PREFIX / "bin" / "gpuwhy", prefix / "bin")
        for path in prefix.rglob("*"):
            path.chmod(0o755)

    return make_once(scratch / "prefix", relocate) / "bin" / "gpuwhy"


@pytest.fixture(scope="session")
def workload(scratch):
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        pytest.skip("nvcc is not installed")
    command = [nvcc, "-O2", "-arch=native", HERE / "programs" / "workload.cu", "-o"]
    return make_once(scratch / "workload", lambda out: subprocess.run([*command, out], check=True))


@pytest.fixture(scope="session")
def frameworks(scratch):
    source = HERE / "programs" / "frameworks.py"
    return make_once(scratch / source.name, lambda copy: shutil.copyfile(source, copy))


@pytest.fixture
def start(scratch):
    """Starts a command; whatever still runs when the test ends is killed."""
    jobs = []

    def start_job(*command, **options):
        jobs.append(Job(scratch, command, **options))
        return jobs[-1]

    yield start_job
    for job in jobs:
        job.close()


@pytest.fixture
def run(start, gpuwhy):
    """Starts a command under `gpuwhy run`."""

    def run_job(*command, flags=(), **options):
        outputs = ["-o", "job.gpuwhy", "--report", "report.json"]
        return start(gpuwhy, "run", *outputs, *flags, "--", *command, **options)

    return run_job


@pytest.fixture
def restless_run(gpuwhy, tmp_path):
    """`gpuwhy run` with a tracer that switches every few launches."""
    restless = PREFIX / "tests" / "tracer" / "librestless_tracer.so"
    if not restless.exists():
        pytest.skip(f"{restless} is not built")
    shutil.copytree(gpuwhy.parents[1], tmp_path, dirs_exist_ok=True)
    shutil.copy(restless, tmp_path / "lib" / "gpuwhy" / "libgpuwhy_tracer.so")
    return [tmp_path / "bin" / "gpuwhy", "run", "--report", "report.json"]


@pytest.fixture(scope="session")
def library_program(scratch):
    """Compiles a CUDA program against the library in the prefix."""
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        pytest.skip("nvcc is not installed")
    # A build folder has the archive, but no copy of the headers.
    folders = [f"-I{PREFIX / 'include'}", f"-I{HERE.parents[1] / 'include'}", f"-L{PREFIX / 'lib'}"]

    def compile_program(source, *libraries):
        command = [nvcc, "-std=c++20", "-O2", "-arch=native", *folders, source, "-lgpuwhy"]
        return make_once(
            scratch / source.stem,
            lambda out: subprocess.run([*command, *libraries, "-o", out], check=True),
        )

    return compile_program
