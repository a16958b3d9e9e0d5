"""Names from a job stay text, wherever an HTML page shows them."""

import sys

import pytest
from fake_jobs import job, record
from html_support import (  # noqa: F401
    TRACKS,
    browser,
    page_without_errors,
    times_of,
    track_tooltips,
    written,
    x_of,
)

MARKUP = "</script></title></textarea><!--<img src=x onerror=alert`1`>\"'&amp;${x}"
KERNEL, RANGE = f"kernel {MARKUP}", f"range {MARKUP}"
FILE = "<svg onload=alert`1`>\"'.py"
ODD_NAMES = [b"__proto__", b"\xff\xfe broken", "turned \u202e round".encode(), b"long" * 50_000]
OWN_TAGS = set(
    "a article b body button canvas circle code dd details div dl dt figcaption figure h1 h2 h3 "
    "head header html i input li line link main meta nav noscript p rect script section span style "
    "summary svg table tbody td text th thead title tr tspan ul".split()
)


SCRIPT = f"""
import ctypes, time
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)
for name in {ODD_NAMES!r}:
    cuda.fake_cuda_launch(name, 10)
for _ in range(10):
    cuda.fake_cuda_launch({KERNEL.encode()!r}, 2000)
    cuda.fake_cuda_synchronize()
    time.sleep(0.03)  # {MARKUP}
"""


def assert_only_text(page):
    tags = page.run("return [...document.querySelectorAll('*')].map((node) => node.localName)")
    assert set(tags) <= OWN_TAGS
    assert page.find_all("[onerror], [onload], [src]") == []
    assert page.run("return [...document.scripts].filter((s) => s.id !== 'data').length") == 1
    root = "document.documentElement"
    assert page.run(f"return {root}.scrollWidth <= {root}.clientWidth")


@pytest.fixture(scope="module")
def python_job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    (folder / FILE).write_text(SCRIPT)
    record(folder, [sys.executable, FILE, MARKUP], "--items-per-step", "2", "--item-name", MARKUP)
    return folder / "job.gpuwhy"


def test_in_commands_files_lines_and_kernels(page, python_job, tmp_path):
    page.open(written(tmp_path, "report", python_job))
    assert f"{FILE} {MARKUP}" in page.text(".run code")
    assert MARKUP in page.driver.title
    assert MARKUP in page.text(".tiles")
    assert page.text(".finding .where") == f"{FILE}:10"
    assert page.text(".finding code").endswith(f"# {MARKUP}")
    names = page.texts("#kernels summary")
    assert {KERNEL, "__proto__", "\ufffd\ufffd broken", "turned \ufffd round"} <= set(names)

    start, end = times_of(page.find(".finding a"))
    assert f"# {MARKUP}" in page.tooltip_at(TRACKS, x_of(page, (start + end) / 2), 20)
    assert_only_text(page)
    page.find("#kernels input").send_keys("(<img [")
    assert page.texts("#kernels summary") == []


def test_in_ranges_and_the_timelines_tooltips(page, tmp_path):
    step = ["push", RANGE, "kernel", KERNEL, "20000", "sync", "pop"]
    record(tmp_path, [*job("init repeat 8 ["), *step, "]"])
    page.open(written(tmp_path, "report", tmp_path / "job.gpuwhy"), at="#typical-step")
    assert page.texts("#ranges td.name") == [RANGE]
    middle = sum(times_of(page.find("a[href='#typical-step']"))) / 2
    titles = [text.split("\n")[0] for text in track_tooltips(page, x_of(page, middle), step=12)]
    assert {KERNEL, RANGE, "cudaDeviceSynchronize"} <= set(titles)
    assert_only_text(page)


def test_in_a_comparison(page, python_job, tmp_path):
    page.open(written(tmp_path, "diff", python_job, python_job))
    assert KERNEL in page.texts("#kernels summary")
    assert page.text(".finding .where") == f"{FILE}:10"
    assert_only_text(page)
