"""The docs' commands run as written, on fakes, and their links lead somewhere."""

import os
import re
import shutil
import subprocess

import pytest
from fake_jobs import fake_machine, job
from product import GPUWHY, SOURCE

PAGES = [
    *sorted(SOURCE.glob("*.md")),
    SOURCE / "examples/README.md",
    *sorted(SOURCE.glob("docs/*.md")),
]
RECORDING = SOURCE / "tests/e2e/recordings/torch_item.gpuwhy"
TRACES = SOURCE / "tests/fuzz/seeds/trace"
# These run until they are interrupted.
ENDLESS = re.compile(r"gpuwhy (serve|top(?! --once))")


def commands_in(page):
    blocks = re.findall(r"^```(?:sh)?\n(.*?)^```", page.read_text(), re.S | re.M)
    lines = (line.removeprefix("$ ") for block in blocks for line in block.splitlines())
    return [line for line in lines if re.match(r"gpuwhy [a-z]", line)]


@pytest.fixture
def folder(tmp_path):
    """With the files that the docs take for granted, and a `python` that is a CUDA job."""
    (tmp_path / "logs/plugins/profile/today").mkdir(parents=True)
    runs = [f"{side}{number}" for side in ("before", "after") for number in ("", 1, 2, 3)]
    for name in ("train", "later", "run", *runs):
        shutil.copy(RECORDING, tmp_path / f"{name}.gpuwhy")
    shutil.copy(TRACES / "nsight.sqlite", tmp_path / "run.sqlite")
    shutil.copy(TRACES / "pytorch.json.gz", tmp_path / "worker0.pt.trace.json.gz")
    shutil.copy(TRACES / "jax.xplane.pb", tmp_path / "logs/plugins/profile/today/host.xplane.pb")
    (tmp_path / "ranks").mkdir()
    shutil.copy(RECORDING, tmp_path / "ranks")
    steps = " ".join(job("init repeat 10 [ kernel gemm 40000 sync ]"))
    (tmp_path / "python").write_text(f"#!/bin/sh\nexec {steps}\n")
    (tmp_path / "python").chmod(0o755)
    return tmp_path


@pytest.mark.parametrize("page", filter(commands_in, PAGES), ids=lambda page: page.stem)
def test_commands_run(page, folder):
    path = os.pathsep.join([str(folder), str(GPUWHY.parent), os.environ["PATH"]])
    env = fake_machine(PATH=path, GITHUB_STEP_SUMMARY=folder / "summary")
    for command in commands_in(page):
        # Another test, or a real exporter, may hold the docs' port.
        command = re.sub(r"--metrics-port \d+", "--metrics-port 0", command)
        is_endless = ENDLESS.match(command)
        if is_endless:
            command = "timeout 0.5 " + command.replace("0.0.0.0", "127.0.0.1")
            command = command.replace("gpuwhy serve ", "gpuwhy serve --metrics-port=0 ")
            command = command.replace(" --metrics-port 0", "")
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command], cwd=folder, env=env, capture_output=True
        )
        assert result.returncode in ((0, 124) if is_endless else (0,)), (command, result.stderr)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), (file, anchor)
