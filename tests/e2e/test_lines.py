"""The line or function that a report blames, for real programs on the fake driver."""

import subprocess
import sys
import textwrap

import pytest
from fake_jobs import FAKES, record
from product import json_of
from schemas import valid

PYTHON = sys.executable
PACKAGE = """
import ctypes, time
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)

def launch(name=b"gemm", microseconds=2000):
    cuda.fake_cuda_launch(name, microseconds)

def read_back():
    cuda.fake_cuda_synchronize()

def think(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass
"""


def run_python(folder, script, name="train.py", python=PYTHON, flags=(), **options):
    packages = folder / "site-packages"
    packages.mkdir(exist_ok=True)
    (packages / "gpu.py").write_text(PACKAGE)
    (folder / name).write_text(textwrap.dedent(script).lstrip())
    rows = record(folder, [python, "-Wignore", name], *flags, PYTHONPATH=packages, **options)
    return rows, valid("report", json_of("report", folder / "job.gpuwhy"))


def test_names_the_users_line_and_not_the_package_under_it(tmp_path):
    script = """
        import gpu
        for _ in range(30):
            gpu.launch()
            gpu.read_back()
            gpu.think(0.02)  # métrique
    """
    rows, report = run_python(tmp_path, script, name="my train.py")
    finding = report["findings"][0]
    assert (finding["id"], finding["where"]) == ("host-work", "my train.py:5")
    assert finding["source"] == "gpu.think(0.02)  # métrique"
    assert "my train.py:5  gpu.think(0.02)" in rows["stderr"]

    (tmp_path / "my train.py").unlink()
    assert json_of("report", tmp_path / "job.gpuwhy") == report


def test_only_a_few_new_kernels_wait_long_for_a_run_that_has_no_core(tmp_path):
    script = """
        import gpu, os, signal, time
        gpu.launch(b"known", 0)
        def wait_of(name):
            began = time.monotonic()
            gpu.launch(name, 0)
            return time.monotonic() - began
        os.kill(os.getppid(), signal.SIGSTOP)
        time.sleep(0.5)
        print(*[wait_of(name) for n in range(40) for name in (b"new%d" % n, b"known")])
        os.kill(os.getppid(), signal.SIGCONT)
    """
    waits = [float(word) >= 0.025 for word in run_python(tmp_path, script)[0]["stdout"].split()]
    assert waits[0] and sum(waits[0::2]) < 20 and sum(waits[1::2]) < 20


def test_names_a_line_that_lets_go_of_the_gil_only_for_moments(tmp_path):
    script = """
        import gpu, os, time
        def dump():
            for _ in range(20):
                gpu.think(0.001); os.write(1, b"")
        for _ in range(30):
            gpu.launch()
            gpu.read_back()
            dump()
    """
    assert run_python(tmp_path, script)[1]["findings"][0]["where"] == "train.py:4"


def test_names_the_line_of_a_thread_while_the_main_one_waits(tmp_path):
    script = """
        import threading, time
        def work():
            import gpu
            for _ in range(30):
                gpu.launch()
                time.sleep(0.02)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    """
    assert run_python(tmp_path, script)[1]["findings"][0]["where"] == "train.py:6"


def test_names_the_line_that_launched_a_kernel_long_before_it_ran(tmp_path):
    script = """
        import gpu, time
        for _ in range(60):
            gpu.launch(b"update", 100)
            gpu.launch(b"volta_sgemm_128x64_nn", 20000)
            time.sleep(0.005)
        gpu.read_back()
    """
    finding = run_python(tmp_path, script)[1]["findings"][0]
    assert (finding["id"], finding["where"]) == ("no-tensor-cores", "train.py:4")


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("", 0),
        ("raise SystemExit(3)", 3),
        ("import os; os._exit(4)", 4),
        ("import atexit; atexit._clear(); gpu.think(0.05); atexit._clear()", 0),
        ("import os; gpu.think(0.05); os.fork() and os.wait()", 0),
    ],
)
def test_the_interpreter_ends_as_it_would(tmp_path, ending, status):
    rows, _ = run_python(tmp_path, f"import gpu\ngpu.launch()\n{ending}", status=status)
    assert rows["stderr"].lstrip().startswith("gpuwhy: ")


def test_the_job_sees_no_thread_and_keeps_its_collector_setting(tmp_path):
    script = """
        import gc, gpu, sys, threading
        for switch in (gc.disable, gc.enable):
            switch()
            gpu.think(0.05)
            print(gc.isenabled(), threading.active_count(), len(sys._current_frames()))
    """
    assert run_python(tmp_path, script)[0]["stdout"] == "False 1 1\nTrue 1 1\n"


def test_a_native_program_gets_the_calling_function(tmp_path):
    (tmp_path / "solver.cpp").write_text("""
        #include <unistd.h>
        extern "C" int cuInit(unsigned);
        extern "C" void fake_cuda_launch(const char*, int);
        void relax(int) { fake_cuda_launch("stencil", 1000); }
        int main() { cuInit(0); for (int i = 0; i < 30; ++i) { relax(i); usleep(10000); } }
    """)
    driver = FAKES / "libcuda.so.1"
    subprocess.run(["c++", "solver.cpp", "-o", "solver", driver], cwd=tmp_path, check=True)
    record(tmp_path, ["./solver"])
    assert json_of("report", tmp_path / "job.gpuwhy")["findings"][0]["where"] == "relax(int)"


SOLVER = """#include <unistd.h>
extern "C" int cuInit(unsigned), fake_cuda_synchronize();
extern "C" void fake_cuda_launch(const char*, int);
namespace solver {
inline void relax() {
  fake_cuda_launch("volta_sgemm_128x64_nn", 10000);
}
}
int main() {
  cuInit(0);
  for (int i = 0; i < 30; ++i) {
    [] { solver::relax(); usleep(PAUSE); }();
  }
  fake_cuda_synchronize();
}
"""


def native_findings(folder, *flags, pause=2000):
    (folder / "solver.cpp").write_text(SOLVER)
    command = ["c++", f"-DPAUSE={pause}", *flags, "solver.cpp", "-o", "solver"]
    subprocess.run([*command, FAKES / "libcuda.so.1"], cwd=folder, check=True)
    record(folder, ["./solver"])
    return json_of("report", folder / "job.gpuwhy")["findings"]


@pytest.mark.parametrize("flags", ["-g", "-g -O2", "-gdwarf-4 -O2 -no-pie", "-g -gz -O2"])
def test_a_native_launch_gets_its_line_from_debug_information(tmp_path, flags):
    found = {f["id"]: f for f in native_findings(tmp_path, *flags.split())}
    assert found["no-tensor-cores"]["where"] == "solver.cpp:6"
    assert found["no-tensor-cores"]["source"].startswith("fake_cuda_launch(")


def test_native_work_between_calls_is_not_put_on_a_calls_line(tmp_path):
    finding = native_findings(tmp_path, "-g", "-O2", pause=40000)[0]
    assert (finding["id"], finding["where"]) == ("host-work", "main")
