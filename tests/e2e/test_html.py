"""The HTML report and comparison in headless Chromium: what they say, and how they behave."""

import html

import pytest
from export_support import recording
from fake_jobs import record
from html_support import browser, page_without_errors, view, written  # noqa: F401
from product import SOURCE, gpuwhy, json_of

LOADER = recording("torch_dataloader")
KERNEL_ROWS = "#kernels tbody tr"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return written(tmp_path_factory.mktemp("html"), "report", LOADER)


def test_gives_the_verdict_first_in_the_text_reports_words(page, report):
    page.open(report)
    facts = json_of("report", LOADER)
    finding = facts["findings"][0]
    sections = [node.get_attribute("id") for node in page.find_all("section")]
    assert sections[:3] == ["verdict", "time", "code"]
    assert sections[3:8] == ["phases", "counters", "steps", "timeline", "kernels"]
    assert page.text("h1").startswith(finding["title"])
    for key in ("where", "source", "evidence", "fix"):
        assert finding[key] in page.text(".finding")
    text = gpuwhy("report", LOADER).stdout
    for figure in page.texts("h1 .gain, .tile .value"):
        assert figure in text
    assert page.texts("#time .part")[0] == "waiting for input"
    assert page.texts("#time b")[0] == "83%"


def test_loads_nothing_and_is_not_allowed_to(page, report):
    page.open(report)
    assert [url for url in page.requests() if not url.startswith("data:")] == [report.as_uri()]
    picture = (SOURCE / "docs" / "top.svg").as_uri()
    violated = page.driver.execute_async_script(
        "addEventListener('securitypolicyviolation', (e) => arguments[1](e.violatedDirective));"
        "new Image().src = arguments[0];",
        picture,
    )
    assert violated == "img-src"
    assert "Content Security Policy" in " ".join(page.errors())


def test_follows_the_systems_theme_and_the_button(page, report):
    def brightness():
        colour = page.run("return getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    def drawing():
        return page.run("return document.querySelector('#step-chart canvas').toDataURL()")

    page.open(report, scheme="dark")
    dark = drawing()
    assert brightness() < 50
    page.click("#theme")
    assert brightness() > 200
    assert drawing() != dark


def test_fits_a_phone(page, report):
    page.open(report, width=360)
    root = "document.documentElement"
    assert page.run(f"return {root}.scrollWidth <= {root}.clientWidth")


def test_sorts_and_searches_all_kernels(page, report):
    page.open(report)
    kernels = json_of("report", LOADER)["kernels"]
    assert len(page.texts(KERNEL_ROWS)) < len(kernels)
    page.click("#kernels .foot button")
    page.click("#kernels th:nth-child(4) button")
    calls = [int(text.replace(",", "")) for text in page.texts(f"{KERNEL_ROWS} td:nth-child(4)")]
    assert calls == sorted((kernel["count"] for kernel in kernels), reverse=True)
    page.click("#kernels th:nth-child(4) button")
    assert page.texts(f"{KERNEL_ROWS} td:nth-child(4)")[0] == str(min(calls))

    page.find("#kernels input").send_keys("NATIVE:: max_pool")
    names = [k["name"] for k in kernels if "native::" in k["name"] and "max_pool" in k["name"]]
    assert len(page.texts(KERNEL_ROWS)) == len(names) > 0
    page.click(f"{KERNEL_ROWS}:not([hidden]) summary")
    assert page.text("#kernels details code") in names
    page.find("#kernels input").send_keys(" longest")
    assert page.texts(KERNEL_ROWS) == []


def test_charts_the_readings_and_the_steps(page, report):
    page.open(report)
    captions = page.text("#counters figcaption")
    for title in ("Utilization", "SMs active", "Tensor cores", "Memory", "Power"):
        assert title in captions
    page.click("#counters .tools button:last-child")
    assert "3.56 GiB" in page.tooltip_at("#counters figure:nth-child(6) canvas")
    # The middle one of the 21 timed steps follows the slowest.
    assert page.tooltip_at("#step-chart canvas", x=560).startswith("Step 11: 190 ms")
    page.click("#step-chart canvas", x=560)
    assert "marked" not in page.text(".timeline [role=status]")
    start, end = view(page)
    assert end - start == pytest.approx(1.3 * 190e6, rel=0.01)


def test_a_counter_that_was_not_read_is_not_charted(page, tmp_path):
    script = "init repeat 10 [ kernel gemm 500 sync ]"
    record(tmp_path, script, "--allow-gpu-metrics=false", "--report", "run.html")
    page.open(tmp_path / "run.html")
    assert "Power" not in page.text("#counters figcaption")
    assert "Power, CPU: n/a" in page.text("#counters .remark")
    assert page.texts(".tile .value")[1:3] == ["n/a", "n/a"]
    assert "10 GPU operations" in page.text("#timeline")


def test_a_job_without_gpu_work_says_so(page, tmp_path):
    record(tmp_path, ["true"], "--report", "run.html")
    page.open(tmp_path / "run.html")
    assert page.text("h1") == "No GPU work was traced"
    assert page.find_all("#timeline, #kernels") == []


def test_works_in_a_sandboxed_srcdoc(page, report, tmp_path):
    notebook = tmp_path / "notebook.html"
    source = html.escape(report.read_text())
    notebook.write_text(
        f'<meta charset="utf-8"><iframe sandbox="allow-scripts" width="1200" height="800" '
        f'srcdoc="{source}"></iframe>'
    )
    page.open(notebook)
    page.click("nav a[href='#kernels']")
    page.click("#steps a")
    assert "a slow step, 190 ms" in page.text(".timeline [role=status]")
    assert page.run("return location.href") == "about:srcdoc"


def test_compares_two_runs(page, tmp_path):
    arguments = ("diff", recording("healthy_nbody"), LOADER, "--fail-if-slower", "5")
    facts = json_of(*arguments[:3])
    page.open(written(tmp_path, *arguments, status=1))
    assert page.text("h1") == f"{1 + facts['time']['change']:.2f}× slower"
    assert "Gate failed" in page.text("#verdict")
    assert page.texts(".finding .flag") == ["new"]
    assert "examples/torch_dataloader.py:37" in page.text(".finding")
    assert "waiting for input 0% 83%" in " ".join(page.text("#time").split())
    page.click("#kernels .foot button")
    assert len(page.texts(KERNEL_ROWS)) == len(facts["kernels"])

    page.open(written(tmp_path, "diff", LOADER, recording("healthy_nbody")))
    assert page.text("h1").endswith("faster")
    assert page.texts(".finding .flag") == ["gone"]
