"""`examples_launcher.py [--hold] SCRIPT ARGS...` does the script's imports, prints "ready", and
runs the script once a line arrives on standard input. With --hold, it prints "warm" after the first
step, and waits for another line. Many jobs can so get ready at once, yet be timed in turn.
"""

import ast
import importlib
import itertools
import os
import runpy
import sys
from pathlib import Path
from typing import Any


def import_ahead(script: Path) -> None:
    source = script.read_text(encoding="utf-8")
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if isinstance(node, (ast.Import, ast.ImportFrom))]
    exec(compile(tree, script, "exec"), {})
    if "torch.optim" in source:
        importlib.import_module("torch._dynamo")  # The first optimizer would, taking seconds.


def hold_after_first_step() -> None:
    """To the steps that follow, the wait is only a slower first step."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    timer_class = importlib.import_module("step_timer").StepTimer
    running, calls = timer_class.running, itertools.count()

    def held(timer: Any) -> Any:
        if next(calls) == 1:
            timer_class.running = running
            timer.synchronize()
            print("\nwarm", flush=True)
            sys.stdin.readline()
        return running(timer)

    timer_class.running = held


if __name__ == "__main__":
    holds = sys.argv[1] == "--hold"
    del sys.argv[: 1 + holds]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    if holds:
        hold_after_first_step()
    import_ahead(Path(sys.argv[0]))
    print("ready", flush=True)
    if sys.stdin.readline():
        runpy.run_path(sys.argv[0], run_name="__main__")
        # A framework's teardown takes a second, and only a tracer needs the exit handlers.
        if "CUDA_INJECTION64_PATH" not in os.environ:
            sys.stdout.flush()
            os._exit(0)
