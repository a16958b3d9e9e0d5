"""How many of a real model's launches `gpuwhy run` can give their own stack. Needs no GPU.

The fake driver has no grids, so a kernel's name holds its tensor's size.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
JOB = """
import sys, torch, fake_kernels
torch.set_num_threads(1)
if sys.argv[1] == "resnet50":
    import torchvision
    model, x = torchvision.models.resnet50(width_per_group=4), torch.ones(2, 3, 32, 32)
else:
    from transformers import LlamaConfig, LlamaForCausalLM
    sizes = {"hidden_size": 32, "intermediate_size": 48, "vocab_size": 100}
    model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=12, num_attention_heads=2, **sizes))
    x = torch.ones(2, 8, dtype=torch.long)
optimizer = torch.optim.SGD(model.parameters(), 0, foreach=True)
with fake_kernels.Kernels(names_sizes=True):
    for _ in range(10):
        optimizer.zero_grad()
        model(x)[0].sum().backward()
        optimizer.step()
"""
CONTEXT_LENGTHS = (0, 1, 8)


def describe(name: str, dump: bytes) -> None:
    rows = json.loads(dump)
    samples = {row["correlation"]: row for row in rows["samples"] if row["correlation"]}
    nodes = [row for row in rows["ranges"] if row["is_backward"] and row["sequence"]]
    starts = {row["correlation"]: row["start"] for row in rows["calls"]}
    ops = rows["ops"]
    names = [op["name"] for op in ops]
    last_step = range(len(ops) * 9 // 10, len(ops))
    nodes = [node for node in nodes if node["end"] >= starts[ops[last_step[0]]["correlation"]]]
    forward = [
        i
        for i in last_step
        if not any(n["start"] <= starts[ops[i]["correlation"]] <= n["end"] for n in nodes)
    ]
    held = statistics.median(row["end"] - row["start"] for row in samples.values())
    print(f"{name}: {len(samples)} of {len(ops)} launches sampled, each held {held / 1e3:.0f} µs")
    sampled = [i for i, op in enumerate(ops) if op["correlation"] in samples]
    for length in CONTEXT_LENGTHS:
        known = {tuple(names[max(0, i - length) : i + 1]) for i in sampled}
        share = statistics.mean(tuple(names[i - length : i + 1]) in known for i in forward)
        print(f"  forward launches with a sample after the same {length} kernels: {share:.0%}")


def main() -> None:
    build = Path(os.environ.get("GPUWHY_BUILD_DIR", ROOT / "build"))
    python = ROOT / "build" / "frameworks" / "bin" / "python"
    os.environ["LD_LIBRARY_PATH"] = str(build / "tests" / "fakes" / "cuda")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("fake_gpu.py", "fake_kernels.py"):
            shutil.copy(ROOT / "tests" / "fakes" / "frameworks" / name, folder)
        for model in ("resnet50", "llama"):
            run = [str(build / "bin" / "gpuwhy"), "run", "-o", "job.gpuwhy", str(python)]
            subprocess.run([*run, "-c", JOB, model], cwd=folder, capture_output=True, check=True)
            dump = [f"{build}/tests/tracer/dump_recording", "job.gpuwhy"]
            describe(model, subprocess.check_output(dump, cwd=folder))


if __name__ == "__main__":
    main()
