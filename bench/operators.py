"""Times PyTorch's operators while `gpuwhy run` records them and while it does not. Needs no GPU."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
JOB = """
import time, torch, fake_gpu
torch.set_num_threads(1)
layer = torch.nn.TransformerEncoderLayer(8, 2, 8, dropout=0)
x = torch.ones(2, 2, 8)
m = torch.ones(2, 2)
CASES = {
    "x.add_(x)": lambda: [m.add_(m) for _ in range(100)],
    "torch.mm": lambda: [torch.mm(m, m) for _ in range(100)],
    "transformer layer": lambda: layer(x).sum().backward(),
}

def timed(case, is_recorded):
    if is_recorded:
        # A copy wakes the hooks, and does not lengthen their wait for a launch.
        fake_gpu.driver().fake_cuda_copy(1, 8)
    else:
        for _ in range(600): m.add_(m)
    with_warm_caches = [m.add_(m) for _ in range(5)]
    start = time.perf_counter_ns()
    case()
    return time.perf_counter_ns() - start

fake_gpu.driver()
for name, case in CASES.items():
    with torch.autograd.profiler.profile() as profile:
        case()
    count = len(profile.function_events)
    # The best of many short rounds, since other programs can only add time.
    rounds = [(timed(case, False), timed(case, True)) for _ in range(1000)]
    plain, recorded = (min(times) / count for times in zip(*rounds))
    print(f"{name}: {count} operators of {plain:.0f} ns take {recorded - plain:.0f} ns more each")
"""


def main() -> None:
    build = Path(os.environ.get("GPUWHY_BUILD_DIR", ROOT / "build"))
    python = sys.argv[1] if len(sys.argv) > 1 else f"{build}/frameworks/bin/python"
    os.environ["LD_LIBRARY_PATH"] = str(build / "tests" / "fakes" / "cuda")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PYTHONPATH"] = folder
        shutil.copy(ROOT / "tests" / "fakes" / "frameworks" / "fake_gpu.py", folder)
        run = [f"{build}/bin/gpuwhy", "run", "--trace", "full", "-o", f"{folder}/job.gpuwhy"]
        result = subprocess.run([*run, python, "-c", JOB], capture_output=True, text=True)
        print(result.stdout if result.returncode == 0 else result.stderr, end="")


if __name__ == "__main__":
    main()
