"""Code that a compiler generated is not the user's, wherever its cache is."""

import textwrap

import pytest
from fake_jobs import record
from test_lines import PACKAGE, PYTHON

MODULE = "import gpu\ndef call():\n    gpu.launch()\n    gpu.read_back()\n"
INDUCTOR_KEY = "cab" + "x" * 49


def own_files(folder, module, setup="", **variables):
    (folder / module).parent.mkdir(parents=True, exist_ok=True)
    (folder / module).write_text(MODULE)
    script = f"""
        import gpu, os, runpy
        gpu.launch()
        {setup}
        call = runpy.run_path(os.path.abspath("{module}"))["call"]
        for _ in range(100):
            call()
    """
    (folder / "train.py").write_text(textwrap.dedent(script))
    packages = folder / "site-packages"
    packages.mkdir()
    (packages / "gpu.py").write_text(PACKAGE)
    samples = record(folder, [PYTHON, "train.py"], PYTHONPATH=packages, **variables)["samples"]
    assert any(module in frame for sample in samples for frame in sample["stack"])
    return {file for sample in samples for file in sample["own_files"]}


@pytest.mark.parametrize("name", ["TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "VLLM_CACHE_ROOT"])
def test_a_cache_that_the_environment_names(tmp_path, name):
    assert own_files(tmp_path, "made/a/graph.py", **{name: tmp_path / "made"}) == {"train.py"}


def test_a_cache_that_the_job_names_after_cuda_has_started(tmp_path):
    setup = "os.environ['TORCHINDUCTOR_CACHE_DIR'] = 'made/'"
    assert own_files(tmp_path, "made/graph.py", setup) == {"train.py"}


def test_inductors_modules_are_known_also_among_the_users_files(tmp_path):
    module = f"ab/{INDUCTOR_KEY}.py"
    assert own_files(tmp_path, module, TORCHINDUCTOR_CACHE_DIR=".") == {"train.py"}


@pytest.mark.parametrize("cache", [".", "..", "", "made"])
def test_the_users_code_beside_a_cache_stays_the_users(tmp_path, cache):
    files = own_files(tmp_path, "made_by_hand/model.py", TORCHINDUCTOR_CACHE_DIR=cache)
    assert files == {"train.py", "made_by_hand/model.py"}
