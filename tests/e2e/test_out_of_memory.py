"""A job that runs out of GPU memory is told what filled it, and one that gets by is not."""

import shutil
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from fake_jobs import record
from product import SOURCE, gpuwhy, json_of
from schemas import valid
from test_frameworks import PYTHON, needs_frameworks, put_job
from test_lines import run_python
from test_stacks import every_python

MIB, GIB = 1 << 20, 1 << 30
ALLOCATOR = """
import gpu

def allocate(gib):
    block = gpu.cuda.fake_cuda_allocate(int(gib * 1024))
    if not block:
        raise MemoryError
    return block
"""
START = "import gpu, os, subprocess, sys, time\nfrom pool import allocate\n"


def run_allocating(folder, script, status=1, **options):
    (folder / "site-packages").mkdir(parents=True)
    (folder / "site-packages" / "pool.py").write_text(ALLOCATOR)
    script = START + textwrap.dedent(script).lstrip()
    return run_python(folder, script, status=status, FAKE_CUDA_MEMORY_MIB=81408, **options)[1]


def parts_of(report):
    return {part["name"]: part["bytes"] for part in report["memory"]}


def test_a_shortage_is_the_headline_in_every_format(tmp_path):
    script = """
        weights = allocate(20)
        gpu.cuda.fake_cuda_free(allocate(30))
        for layer in range(9):
            gpu.launch(); allocate(7)  # <b>`|
    """
    report = run_allocating(tmp_path, script, FAKE_NVML="memory_used=0")
    failure = report["failure"]
    assert (failure["kind"], failure["where"]) == ("out-of-memory", "train.py:6")
    assert failure["ranks"][0]["state"] == "asked for 7.00 GiB"
    assert "smaller batch" in failure["fix"] and "grew" not in failure["evidence"]
    assert [(part["where"], part["bytes"], part["count"]) for part in report["memory"]] == [
        ("train.py:6", 56 * GIB, 8),
        ("train.py:3", 20 * GIB, 1),
    ]
    assert not any("batch" in finding["fix"] for finding in report["findings"])

    recording = tmp_path / "job.gpuwhy"
    for flags in ([], ["--format", "markdown"]):
        text = gpuwhy("report", recording, *flags).stdout
        assert text.index("ran out of GPU memory") < text.index("GPU Utilization")
        assert "weights = allocate(20)" in text[text.index("GPU memory when it ran out") :]
    gpuwhy("report", recording, "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<h1>The job ran out of GPU memory" in page and "# <b>" not in page
    gpuwhy("report", recording, "--format", "testlog", "-o", tmp_path / "log")
    stored = json_of("report", tmp_path / "log")
    assert (stored["failure"], stored["memory"]) == (failure, report["memory"])


def test_one_request_that_no_gpu_holds(tmp_path):
    failure = run_allocating(tmp_path, "gpu.launch()\nallocate(400)")["failure"]
    assert failure["where"] == "train.py:4" and "larger than the GPU" in failure["evidence"]


def test_other_processes_fill_the_gpu(tmp_path):
    scenario = f"memory_used={70 * GIB};processes=1:{70 * GIB}"
    script = "time.sleep(0.5); gpu.launch(); allocate(1); time.sleep(0.3); allocate(79)"
    report = run_allocating(tmp_path, script, FAKE_NVML=scenario)
    assert parts_of(report)["other processes"] == pytest.approx(70 * GIB, abs=GIB)
    assert "Without the other processes" in report["failure"]["evidence"]


def test_the_rank_that_ran_out_comes_before_those_that_are_ended_for_it(tmp_path):
    script = """
        if "RANK" in os.environ:
            gpu.launch(); print(flush=True)
            allocate(99) if os.environ["RANK"] == "1" else time.sleep(50)
        def start(rank):
            variables = {**os.environ, "RANK": rank}
            return subprocess.Popen([sys.executable, __file__], env=variables, stdout=-1)
        waiting = start("0"); waiting.stdout.readline()
        start("1").wait(); waiting.terminate(); waiting.wait(); exit(1)
    """
    failure = run_allocating(tmp_path, script)["failure"]
    assert (failure["kind"], failure["where"]) == ("out-of-memory", "train.py:5")
    assert [row["ranks"] for row in failure["ranks"]] == [[1]]


def test_a_native_program_that_aborts_at_once(tmp_path):
    record(tmp_path, "init keep 50000 kernel k 10 keep 50000 raise 6", status=-6)
    report = valid("report", json_of("report", tmp_path / "job.gpuwhy"))
    assert report["failure"]["kind"] == "out-of-memory"
    assert report["memory"][0]["bytes"] == 50000 * MIB


CATCHES = "try: allocate(99)\nexcept MemoryError: pass\n"
SURVIVORS = {
    "succeeds": (CATCHES, 0),
    "launches again": (CATCHES + "gpu.launch(); raise ValueError", 1),
    "makes room": (
        "cache = allocate(50)\ntry: allocate(50)\n"
        "except MemoryError: gpu.cuda.fake_cuda_free(cache); allocate(50)\nraise ValueError",
        1,
    ),
    "is ended while idle": (CATCHES + "time.sleep(0.3); os.kill(os.getpid(), 15)", -15),
    "cannot pin": ("gpu.cuda.fake_cuda_fail_to_pin(); raise ValueError", 1),
    "outlives its child": (
        "subprocess.run([sys.executable, '-c', 'import pool; pool.allocate(99)'])\n"
        "for _ in range(30): gpu.launch(); time.sleep(0.1)\nraise ValueError",
        1,
    ),
}


def test_an_error_that_the_job_survives_is_no_failure(tmp_path):
    def outcome(name):
        script, status = SURVIVORS[name]
        report = run_allocating(tmp_path / name, "gpu.launch()\n" + script, status)
        assert report["failure"] is None, name
        return any(note["id"] == "allocation-failed" for note in report["notes"])

    with ThreadPoolExecutor(3) as pool:
        noted = [name for name, has in zip(SURVIVORS, pool.map(outcome, SURVIVORS)) if has]
    assert noted == ["launches again", "is ended while idle"]


def test_a_healthy_job_has_its_peak_in_json_but_not_on_the_screen(tmp_path):
    script = """
        allocate(2)
        gpu.cuda.fake_cuda_free(allocate(5))
        for _ in range(20): gpu.launch(); gpu.read_back()
    """
    report = run_allocating(tmp_path, script, status=0, FAKE_NVML="memory_used=0")
    assert parts_of(report) == {
        "allocated at train.py:4": 5 * GIB,
        "allocated at train.py:3": 2 * GIB,
    }
    assert "at its peak" not in gpuwhy("report", tmp_path / "job.gpuwhy").stdout


HOLDS_TENSORS = """
    import collections, types
    from fake_tensors import tensor
    class Holder:
        def __init__(self): self.text, self.inner = "x", types.SimpleNamespace(one=tensor(100))
    ring = collections.deque((tensor(2) for _ in range(300)), maxlen=150)
    holder, by_key, other = Holder(), {"secret": (tensor(200),)}, tensor(900, b"Other")
    loop = [list(range(100_000)), tensor(50)]; loop.append(loop)
    def step(argument):
        allocate(2)
        try: allocate(99)
        except MemoryError: allocate(99)
    gpu.launch(); step(tensor(400))
"""


@every_python
def test_variables_are_followed_in_every_python(tmp_path, python):
    shutil.copy(SOURCE / "tests" / "fakes" / "frameworks" / "fake_tensors.py", tmp_path)
    options = {"python": python, "FAKE_NVML": "memory_used=0"}
    assert parts_of(run_allocating(tmp_path, HOLDS_TENSORS, **options)) == {
        "activations, cache and the rest": 998 * MIB,
        "variable argument": 400 * MIB,
        "variable ring": 300 * MIB,
        "variable by_key": 200 * MIB,
        "variable holder.inner.one": 100 * MIB,
        "variable loop": 50 * MIB,
    }


@needs_frameworks
def test_pytorchs_tensors_and_the_variable_that_keeps_a_leak(tmp_path):
    def report_on(kept):
        (folder := tmp_path / kept).mkdir()
        machine = {
            "FAKE_CUDA_MEMORY_MIB": 1024,
            "FAKE_NVML": f"memory_total={GIB};memory_reserved=0;memory_used=0",
            **put_job(folder, "kept_losses.py"),
        }
        record(folder, [PYTHON, "job.py", kept], status=1, timeout=300, **machine)
        return valid("report", json_of("report", folder / "job.gpuwhy"))

    with ThreadPoolExecutor(2) as pool:
        graphs, outputs = pool.map(report_on, ["graphs", "outputs"])
    model = {"parameters": MIB, "gradients": MIB, "optimizer state": 2 * MIB}
    rest = "activations, cache and the rest"
    assert parts_of(graphs) == {**model, rest: 1016 * MIB}
    assert parts_of(outputs) == {**model, "variable log.outputs": 920 * MIB, rest: 96 * MIB}
    assert graphs["failure"]["source"].startswith("if not any(")
    assert "losses gathered 92 tensors with their autograd" in graphs["failure"]["evidence"]
    assert ".detach()" in graphs["failure"]["fix"]
    assert "log.outputs gathered 92 tensors." in outputs["failure"]["evidence"]
