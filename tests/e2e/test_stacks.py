"""Python's stacks are read from outside: rightly in every release, and without harm to the job."""

import ctypes
import errno
import platform
import struct
import sys
from collections import Counter

import pytest
from fake_jobs import MS, record
from product import BUILD
from test_lines import PACKAGE, run_python

PYTHONS = {path.parent.parent.name: path for path in sorted(BUILD.glob("pythons/*/bin/python"))}
PYTHONS = PYTHONS or {"{}.{}".format(*sys.version_info): sys.executable}
every_python = pytest.mark.parametrize("python", PYTHONS.values(), ids=PYTHONS)


def timed(rows):
    return [sample for sample in rows["samples"] if sample["correlation"] == 0]


@every_python
def test_stacks_equal_those_of_pythons_traceback(tmp_path, python):
    script = """
        import asyncio, gpu, sys, threading, time
        def hold():
            frame, stack = sys._getframe(), []
            while frame := frame.f_back:
                stack.append(f"{frame.f_lineno} {frame.f_code.co_name}")
            print(";".join(stack), flush=True)
            gpu.launch(str(len(stack)).encode(), 10); time.sleep(0.15)
        def größe():
            try:
                raise ValueError
            except ValueError:
                yield (1,
                       hold())
        class 模型:
            def __init__(self):
                list(map(lambda _: [x for x in größe()], [0]))
        async def serve():
            await asyncio.sleep(0)
            hold()
        exec(compile("def far():" + "\\n" * 700 + " hold()", "far.py", "exec"))
        def make(real):
            模型() if real else None
        for _ in range(300):
            make(False)
        make(True)
        asyncio.run(serve())
        thread = threading.Thread(target=far)
        thread.start(); thread.join()
    """
    rows, _ = run_python(tmp_path, script, python=python)
    seen = {
        ";".join(frame.split(":")[-1] for frame in sample["stack"][1:])
        for sample in timed(rows)
        if sample["stack"][0] == "train.py:7 hold"
    }
    assert seen == set(rows["stdout"].splitlines()) and len(seen) == 3


@every_python
def test_a_running_thread_gives_only_whole_stacks(tmp_path, python):
    script = """
        import gpu, time
        def leaf(): pass
        def numbers():
            for _ in range(100): leaf(); yield
        def deep(n): return deep(n - 1) if n else list(numbers())
        def shallow(): exec("def made(): pass\\nmade()", {})
        end = time.monotonic() + 1
        while time.monotonic() < end:
            deep(5); shallow()
    """
    rows, _ = run_python(tmp_path, script, python=python)
    stacks = [sample["stack"] for sample in timed(rows) if "gpu.py" not in str(sample["stack"])]
    stacks = [stack for stack in stacks if "importlib" not in str(stack)]
    assert len(stacks) > 30
    assert {stack[-1].split(":")[0] for stack in stacks} == {"train.py"}
    assert {stack[-1].split()[-1] for stack in stacks} == {"<module>"}
    assert {"deep", "shallow"} <= {frame.split()[-1] for stack in stacks for frame in stack}


SUBINTERPRETERS = """
    import gpu, importlib, importlib.util, threading
    name = "_interpreters" if importlib.util.find_spec("_interpreters") else "_xxsubinterpreters"
    interpreters = importlib.import_module(name)
    def other():
        for _ in range(5):
            made = interpreters.create()
            interpreters.run_string(made, "import time\\nfor _ in range(20): time.sleep(0.002)")
            interpreters.destroy(made)
    thread = threading.Thread(target=other)
    thread.start()
    while thread.is_alive():
        gpu.launch(b"early"); gpu.read_back()
    for number in range(20):
        gpu.launch(b"late%d" % number); gpu.read_back()
    print("done")
"""


@every_python
def test_sub_interpreters_harm_neither_the_job_nor_its_lines(tmp_path, python):
    rows, _ = run_python(tmp_path, SUBINTERPRETERS, python=python)
    assert rows["stdout"] == "done\n"
    launches = [sample["stack"][-1] for sample in rows["samples"] if sample["correlation"]]
    assert "train.py:14 <module>" in launches


def test_names_a_line_that_never_lets_go_of_the_gil(tmp_path):
    script = """
        import ctypes, gpu, threading
        def work():
            for _ in range(30):
                gpu.launch(); gpu.read_back()
                ctypes.PyDLL(None).usleep(20000)
                gpu.think(0.001)
        thread = threading.Thread(target=work)
        thread.start(); thread.join()
    """
    assert run_python(tmp_path, script)[1]["findings"][0]["where"] == "train.py:5"


def test_a_pause_between_trace_windows_is_sampled(tmp_path):
    script = """
        import gpu, time
        end = time.monotonic() + 4
        while time.monotonic() < end:
            gpu.launch(b"add", 1)
        time.sleep(1)
        gpu.launch(b"add", 1)
    """
    rows, _ = run_python(tmp_path, script, flags=["--overhead", "0.1"])
    pause = [s["start"] for s in timed(rows) if s["stack"] == ["train.py:5 <module>"]]
    assert pause[-1] - pause[0] > 700 * MS and len(pause) > 15
    untraced = [hole for hole in rows["holes"] if hole["reason"] == "switched_off"]
    assert any(hole["start"] <= pause[10] <= hole["end"] for hole in untraced)


def forbid_memory_reads():
    """As older container runtimes do, by a seccomp filter on process_vm_readv."""
    number = {"x86_64": 310, "aarch64": 270}[platform.machine()]
    load_number, skip_if_other = (0x20, 0, 0, 0), (0x15, 0, 1, number)
    refuse, allow = (0x06, 0, 0, 0x50000 | errno.EPERM), (0x06, 0, 0, 0x7FFF0000)
    rules = b"".join(struct.pack("HBBI", *r) for r in (load_number, skip_if_other, refuse, allow))
    buffer = ctypes.create_string_buffer(rules)
    no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert prctl(set_seccomp, filter_mode, struct.pack("HP", 4, ctypes.addressof(buffer))) == 0


def test_says_so_where_the_system_forbids_the_reading(tmp_path):
    (tmp_path / "gpu.py").write_text(PACKAGE)
    script = "import gpu\nfor _ in range(20): gpu.launch(); gpu.think(0.005)"
    rows = record(tmp_path, [sys.executable, "-c", script], preexec_fn=forbid_memory_reads)
    assert len(rows["ops"]) == 20 and rows["samples"] == []
    assert "Operation not permitted" in rows["notes"]["no-python-stacks"]
    assert "SYS_PTRACE" in rows["stderr"]


WORKERS = """
    import multiprocessing, time
    def crunch():
        while True: pass
    def doze():
        time.sleep(60)
    if __name__ == "__main__":
        import gpu
        context = multiprocessing.get_context("%s")
        for work in (crunch, doze):
            context.Process(target=work, daemon=True).start()
        for _ in range(30):
            gpu.launch(); time.sleep(0.1)
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_are_sampled_without_their_parents_frames(tmp_path, method):
    rows, _ = run_python(tmp_path, WORKERS % method)
    own = [row for row in rows["workers"] if row["stack"][-1].endswith(" _bootstrap")]
    seen = Counter((row["stack"][0], row["state"], len(row["own_files"])) for row in own)
    assert {kind for kind, _ in seen.most_common(2)} == {
        ("train.py:3 crunch", "running", 1),
        ("train.py:5 doze", "sleeping", 1),
    }


def test_a_child_that_uses_cuda_is_no_worker(tmp_path):
    script = """
        import gpu, subprocess, sys
        gpu.launch()
        subprocess.run([sys.executable, "-c", "import gpu; gpu.launch(); gpu.think(3)"])
    """
    rows, _ = run_python(tmp_path, script)
    assert {sample["process"] for sample in timed(rows)} == {0, 1}
    assert all(row["start"] < rows["wall"] - 1000 * MS for row in rows["workers"])


TRAINER = """
import enum, gpu, types
class Strategy(str, enum.Enum):
    STEPS = "steps"
class Few:
    def __init__(self, **values):
        for name, value in values.items():
            setattr(self, name, value)
class Many(Few):
    def __init__(self, **values):
        super().__init__(**{f"other_{number}": number for number in range(300)}, **values)
class Copied(Few):
    def __init__(self, **values):
        self.__dict__.update({1: 2, **values})
class Trainer:
    def __init__(self, kind, **values):
        self.args = globals()[kind](save_strategy=Strategy.STEPS, **values)
    def train(self):
        gpu.launch(); gpu.think(0.3)
"""


@every_python
@pytest.mark.parametrize("kind", ["Few", "Many", "Copied"])
def test_reads_the_listed_settings_and_no_others(tmp_path, python, kind):
    package = tmp_path / "site-packages" / "transformers"
    package.mkdir(parents=True)
    (package / "trainer.py").write_text(TRAINER)
    script = f"""
        from transformers.trainer import Trainer
        Trainer("{kind}", dataloader_num_workers=0, hub_token="secret", bf16=True,
                save_steps=0.25, logging_steps=-70000, torch_empty_cache_steps=None,
                torch_compile=False, gradient_checkpointing="x" * 100, save_only_model=[],
        ).train()
    """
    rows, _ = run_python(tmp_path, script, python=python)
    assert {row["name"]: (row["value"], row["where"]) for row in rows["settings"]} == {
        "dataloader_num_workers": ("0", "train.py:2"),
        "bf16": ("True", "train.py:2"),
        "save_steps": ("0.25", "train.py:3"),
        "logging_steps": ("-70000", "train.py:3"),
        "torch_empty_cache_steps": ("None", "train.py:3"),
        "torch_compile": ("False", "train.py:4"),
        "save_strategy": ("steps", ""),
    }


@every_python
def test_tells_the_garbage_collector_from_the_line_that_it_interrupts(tmp_path, python):
    script = """
        import gc, gpu
        kept = [[number] for number in range(1_000_000)]
        for _ in range(10):
            for _ in range(5):
                gpu.launch(); gpu.read_back()
            gc.collect()
        gpu.launch(); gpu.read_back()
    """
    finding = run_python(tmp_path, script, python=python)[1]["findings"][0]
    assert (finding["id"], finding["where"]) == ("gc-pause", "train.py:6")
