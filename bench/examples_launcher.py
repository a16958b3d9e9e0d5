"""`examples_launcher.py SCRIPT ARGS...` does the script's imports, prints "ready", and runs the
script once a line arrives on standard input. Many jobs can so import at once, yet run in turn.
"""

import ast
import importlib
import os
import runpy
import sys
from pathlib import Path


def import_ahead(script: Path) -> None:
    source = script.read_text(encoding="utf-8")
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if isinstance(node, (ast.Import, ast.ImportFrom))]
    exec(compile(tree, script, "exec"), {})
    if "torch.optim" in source:
        importlib.import_module("torch._dynamo")  # The first optimizer would, taking seconds.


if __name__ == "__main__":
    del sys.argv[0]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    import_ahead(Path(sys.argv[0]))
    print("ready", flush=True)
    if sys.stdin.readline():
        runpy.run_path(sys.argv[0], run_name="__main__")
        # A framework's teardown takes a second, and only a tracer needs the exit handlers.
        if "CUDA_INJECTION64_PATH" not in os.environ:
            sys.stdout.flush()
            os._exit(0)
