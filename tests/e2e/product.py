"""Finds and runs the built product."""

import json
import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUWHY_BUILD_DIR", SOURCE / "build"))
GPUWHY = BUILD / "bin" / "gpuwhy"
PUBLIC_TRACES = Path(os.environ.get("GPUWHY_PUBLIC_TRACES", SOURCE.parent / "shared" / "traces"))


def environment(fakes=(), **variables):
    """The environment in which the named folders of tests/fakes stand in for NVIDIA's libraries."""
    path = ":".join(str(BUILD / "tests" / "fakes" / fake) for fake in fakes)
    return {**os.environ, "LD_LIBRARY_PATH": path, **{k: str(v) for k, v in variables.items()}}


def gpuwhy(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": 60, **options}
    return subprocess.run([GPUWHY, *map(str, arguments)], **options)


def json_of(*arguments, **options):
    result = gpuwhy(*arguments, "--format", "json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
