"""The HTML report's timeline, as a reader's mouse and keys meet it."""

import subprocess

import pytest
from export_support import recording
from html_support import (  # noqa: F401
    GPU_TRACK_Y,
    TRACKS,
    browser,
    legend_colour,
    page_without_errors,
    pixel,
    times_of,
    track_tooltips,
    view,
    view_length,
    written,
    x_of,
)
from product import BUILD, json_of
from rank_traces import write_rank
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

STATUS = ".timeline [role=status]"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return written(tmp_path_factory.mktemp("html"), "report", recording("torch_dataloader"))


def middle_of_case(page):
    return x_of(page, sum(times_of(page.find(".finding a"))) / 2)


def test_a_findings_link_opens_a_gap_in_the_colour_of_its_cause(page, report):
    page.open(report)
    page.click("[data-action=whole]")
    page.click(".finding a")
    assert 0 < page.run("return timeline.getBoundingClientRect().top") < 100
    assert view_length(page) < 500e6
    x = middle_of_case(page)
    assert pixel(page, TRACKS, x, 40) == legend_colour(page, "input")
    tooltip = page.tooltip_at(TRACKS, x, GPU_TRACK_Y)
    assert "waiting for input" in tooltip
    assert "examples/torch_dataloader.py:37 for images, labels in loader:" in tooltip


def test_an_address_opens_a_bookmark(page, report):
    page.open(report, at="#slow-step-1")
    assert "a slow step, 190 ms" in page.text(STATUS)


def test_zooms_and_moves(page, report):
    page.open(report)
    length = view_length(page)
    page.click("[data-action=in]")
    assert view_length(page) == pytest.approx(length / 2)

    start, end = view(page)
    shift = 100 * (end - start) / (x_of(page, end) - x_of(page, start))
    page.pointer_at(TRACKS).click_and_hold().move_by_offset(-100, 0).release().perform()
    assert view(page) == pytest.approx((start + shift, end + shift), abs=1000)

    page.find(".timeline").send_keys("s")
    assert view_length(page) == pytest.approx(length)
    # In one chain, Selenium would turn the wheel before the key is down.
    page.pointer_at(TRACKS).key_down(Keys.CONTROL).perform()
    tracks = ScrollOrigin.from_element(page.find(TRACKS))
    page.pointer_at(TRACKS).scroll_from_origin(tracks, 0, -100).perform()
    page.pointer_at(TRACKS).key_up(Keys.CONTROL).perform()
    page.settle()
    assert view_length(page) < 0.7 * length

    page.find(".timeline").send_keys("0")
    whole = view_length(page)
    assert whole == pytest.approx(json_of("report", recording("torch_dataloader"))["wall_s"] * 1e9)
    page.pointer_at(".timeline .map").click_and_hold().move_by_offset(99, 0).release().perform()
    assert view_length(page) == pytest.approx(whole / 10, rel=0.05)


def test_a_kernels_case_names_it_and_its_launch(page, tmp_path):
    page.open(written(tmp_path, "report", recording("cuda_few_blocks")))
    tooltips = track_tooltips(page, middle_of_case(page))
    assert "computing\n100%" in tooltips[0]
    assert any("grid " in text and "Launched by cudaLaunchKernel" in text for text in tooltips)


def test_time_between_windows_is_never_idle(page, tmp_path):
    source = recording("torch_item.windows")
    page.open(written(tmp_path, "report", source))
    page.click("[data-action=whole]")
    near_the_end = view(page)[1] - 0.6e9
    assert page.tooltip_at(TRACKS, x_of(page, near_the_end), GPU_TRACK_Y).startswith("Not traced")
    assert "not traced" in page.texts("#timeline .legend .part")
    assert page.texts("#kernels td:nth-child(3)")[0].startswith("~")

    page.click("#counters .tools button:last-child")
    width = page.find("#counters canvas").size["width"]
    assert page.tooltip_at("#counters canvas", x=width - 30).endswith("n/a")


def test_a_long_run_has_detail_at_its_case_and_says_where_it_has_none(page, tmp_path):
    long = tmp_path / "long.gpuwhy"
    lengthen = BUILD / "bench" / "report_recording"
    subprocess.run([lengthen, recording("torch_dataloader"), "200000", long], check=True)
    page.open(written(tmp_path, "report", long))
    facts = json_of("report", long)
    count = sum(row["count"] for row in facts["kernels"] + facts["copies"])
    assert f"of the {count:,} GPU operations" in page.text("#about")
    assert "every traced event" in page.text(STATUS)
    assert page.tooltip_at(TRACKS, middle_of_case(page), GPU_TRACK_Y).startswith("Idle")

    page.click(".timeline .map", x=page.find(TRACKS).size["width"] - 20)
    assert page.text(STATUS).endswith("· summarised")
    tooltips = track_tooltips(page, 500, step=60)
    assert "This part is summarised" in tooltips[0]
    assert tooltips[1].startswith("Summarised")


def test_shows_ranks_side_by_side_and_opens_the_straggler(page, tmp_path):
    for rank in range(4):
        write_rank(tmp_path / f"{rank:02}.json", rank, is_slow=rank == 2)
    page.open(written(tmp_path, "report", tmp_path))
    assert page.text("h1").startswith("The other ranks wait for rank 2")
    ranks = page.texts("#ranks td.name")
    assert [name.split()[0] for name in ranks] == ["2", "0", "1", "3"]
    assert "straggler" in ranks[0]

    page.click(".finding a")
    start, end = view(page)
    colours = [pixel(page, TRACKS, x_of(page, (start + end) / 2), 38 * i + 30) for i in range(4)]
    waits, works = legend_colour(page, "communication"), legend_colour(page, "host-work")
    assert colours == [waits, waits, works, waits]
