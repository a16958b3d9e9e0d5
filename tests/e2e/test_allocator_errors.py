"""What a framework's allocator knows and CUDA does not: its limits, its pool and its cache."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from product import SOURCE
from test_frameworks import PYTHON, needs_frameworks
from test_out_of_memory import GIB, MIB, parts_of, run_allocating
from test_stacks import every_python

PYTORCH = (
    "CUDA out of memory. Tried to allocate {} GiB. GPU 0 has a total capacity of 79.50 GiB of "
    "which 3.25 MiB is free. Including non-PyTorch memory, this process has 79.13 GiB memory in "
    "use. {}Of the allocated memory {} GiB is allocated by PyTorch, and {} is reserved by PyTorch "
    "but unallocated. If reserved but unallocated memory is large try setting PYTORCH_ALLOC_CONF"
)
JAX = "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8589934592 bytes."
CUPY = (
    "Out of memory allocating 2,048 bytes (allocated so far: 0 bytes, limit set to: 1,024 bytes)."
)
REFUSED = "try: allocate(99)\nexcept MemoryError: pass\ntry: allocate(99)\nexcept MemoryError: pass"


def ended_by(folder, kind, message, before="pass", **options):
    folder.mkdir(exist_ok=True)
    shutil.copy(SOURCE / "tests" / "fakes" / "frameworks" / "fake_tensors.py", folder)
    script = f"def step(): raise type({kind!r}, (RuntimeError,), {{}})({message!r})\n"
    script += f"gpu.launch(); gpu.read_back(); time.sleep(0.3)\n{before}\nstep()"
    return run_allocating(folder, script, FAKE_NVML="memory_used=0", **options)


@every_python
def test_jaxs_pool_runs_out(tmp_path, python):
    failure = ended_by(tmp_path, "XlaRuntimeError", JAX, "allocate(60)", python=python)["failure"]
    assert (failure["kind"], failure["where"]) == ("out-of-memory", "train.py:3")
    assert failure["ranks"][0]["state"] == "asked for 8.00 GiB"
    assert "JAX's pool" in failure["evidence"] and "MEM_FRACTION" in failure["fix"]


@pytest.mark.parametrize(
    ("message", "limit", "setting"),
    [
        (PYTORCH.format(2, "7.95 GiB allowed; ", 7, "0 bytes"), "7.95 GiB", "memory_fraction"),
        (CUPY, "1.00 KiB", "set_limit"),
    ],
)
def test_a_limit_that_the_job_has_set(tmp_path, message, limit, setting):
    failure = ended_by(tmp_path, "OutOfMemoryError", message)["failure"]
    assert f"limited itself to {limit}" in failure["evidence"] and setting in failure["fix"]


def test_fragmentation_is_told_from_a_batch_that_is_too_large(tmp_path):
    def report_on(name, *sizes):
        before = "from fake_tensors import tensor\nkept = tensor(9216); allocate(79)\n" + REFUSED
        return ended_by(tmp_path / name, "OutOfMemoryError", PYTORCH.format(*sizes), before)

    report = report_on("fragmented", "2.00", "", "49.00", "30.00 GiB")
    assert "fragmented: 30.0 GiB were unused" in report["failure"]["evidence"]
    assert "expandable_segments" in report["failure"]["fix"]
    assert parts_of(report) == {
        "activations and the rest": 40 * GIB,
        "fragmented, not in use": 30 * GIB,
        "variable kept": 9 * GIB,
    }
    failure = report_on("large", "70.00", "", "79.00", "1.00 MiB")["failure"]
    assert "At most about 51% of this batch would fit" in failure["evidence"]
    assert "fragmented" not in failure["fix"]


def test_other_errors_are_no_failure(tmp_path):
    errors = {
        "host": ("XlaRuntimeError", "RESOURCE_EXHAUSTED: Out of memory allocating 99 bytes."),
        "words": ("RuntimeError", "my memory fails me"),
        "kind": ("ValueError", JAX),
    }
    with ThreadPoolExecutor(3) as pool:
        reports = pool.map(lambda name: ended_by(tmp_path / name, *errors[name]), errors)
    assert [report["failure"] for report in reports] == [None] * 3


@needs_frameworks
def test_the_layer_that_ran_out_bounds_the_batch(tmp_path):
    shutil.copy(SOURCE / "tests" / "fakes" / "frameworks" / "fake_tensors.py", tmp_path)
    script = f"""
        import torch
        from fake_tensors import tensor
        kept = tensor(1024); allocate(1)
        class Layer(torch.nn.Linear):
            def forward(self, x):
                if not any(gpu.cuda.fake_cuda_allocate(13 << 10) for _ in range(2)):
                    raise torch.OutOfMemoryError({PYTORCH.format(13, "", 79, "0 bytes")!r})
                return super().forward(x)
        gpu.launch(); torch.nn.Sequential(*(Layer(2, 2) for _ in range(28)))(torch.ones(2))
    """
    report = run_allocating(tmp_path, script, python=PYTHON, timeout=300, FAKE_NVML="memory_used=0")
    assert "layer 7 of 28. At most about 25% of this batch" in report["failure"]["evidence"]


@pytest.mark.parametrize(("reserved", "cached"), [(10 * GIB, 4 * GIB), (7 * GIB, None)])
def test_a_healthy_job_has_its_cache_unless_its_peaks_were_reset(tmp_path, reserved, cached):
    shutil.copy(SOURCE / "tests" / "fakes" / "frameworks" / "fake_tensors.py", tmp_path)
    script = f"""
        from types import SimpleNamespace as Names
        from fake_tensors import tensor
        peaks = {{"allocated_bytes": {6 * GIB}, "reserved_bytes": {reserved}}}
        stats = {{kind: {{"all": {{"peak": peak}}}} for kind, peak in peaks.items()}}
        cuda = Names(_initialized=True, default_generators=[0])
        sys.modules["torch"] = Names(cuda=cuda, _C=Names(_cuda_memoryStats=lambda gpu: stats))
        kept = tensor(512); allocate(10)
        for _ in range(30): gpu.launch(); gpu.read_back(); time.sleep(0.05)
    """
    parts = parts_of(run_allocating(tmp_path, script, status=0, FAKE_NVML="memory_used=0"))
    assert (parts["variable kept"], parts.get("cached, not in use")) == (512 * MIB, cached)
