"""Markdown as GitHub's own parser renders it."""

import re
from html.parser import HTMLParser

import pytest
from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options
from export_support import event, exported, recording, write_events
from fake_jobs import job, record
from product import json_of

OWN_TAGS = {"h2", "h3", "p", "ul", "li", "strong", "code", "details", "summary"}
OWN_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}
NAMES = [
    "a|b\\|c\\",
    "`tick` ``two`` `",
    "<img src=x onerror=alert> </details> <!--",
    "[link](https://example.com) ![i](x) www.example.com a@example.com",
    "**bold** _it_ ~~gone~~ ~1 one~ $x$ &amp; :smile:",
    "@someone #12 GH-3 \n# heading\n\n- item",
]


class Page(HTMLParser):
    """The tags, the table rows, the code spans and the remaining text."""

    def __init__(self, *arguments):
        super().__init__()
        self.tags, self.rows, self.code, self.plain, self.open = [], [], [], "", []
        self.source = exported(*arguments, "--format", "markdown").decode()
        self.feed(github_flavored_markdown_to_html(self.source, Options.CMARK_OPT_UNSAFE))
        assert set(self.tags) <= OWN_TAGS and not self.open
        # GitHub makes mentions, links, emoji and formulas of these after parsing.
        assert not re.search(r"[@#$]|:\w+:|GH-", self.plain)

    def handle_starttag(self, tag, _):
        self.tags.append(tag)
        self.open.append(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, text):
        if {"td", "th"} & set(self.open):
            self.rows[-1][-1] += text
        if "code" in self.open:
            self.code.append(text)
        else:
            self.plain += text


@pytest.mark.parametrize("name", ["torch_dataloader", "torch_item.windows", "refused_settings"])
def test_a_report_has_its_figures_findings_and_notes(name):
    report, page = json_of("report", recording(name)), Page("report", recording(name))
    assert f"GPU Utilization: {report['stats']['gpu_utilization']:.2%}" in page.plain
    assert page.tags.count("h3") == len(report["findings"]) > 0
    assert page.plain.count("Note:") == len(report["notes"])
    for finding in report["findings"]:
        assert finding["title"] in page.plain
        assert {finding["where"], finding["source"]} <= {*page.code, None}
    assert ["Top kernels", "share", "time", "calls"] in page.rows


def test_estimates_are_marked():
    page = Page("report", recording("torch_item.windows"))
    assert "estimated from the trace" in page.plain
    first_kernel = page.rows[page.rows.index(["Top kernels", "share", "time", "calls"]) + 1]
    assert [cell[0] for cell in first_kernel[2:]] == ["~", "~"]


def test_a_missing_reading_is_not_zero(tmp_path):
    page = Page("report", write_events(tmp_path / "t.json", [event("kernel", "k", 0, 5)]))
    assert "Memory Usage: n/a" in page.plain


def test_a_diff_has_its_verdict_gate_and_findings():
    runs = recording("torch_pageable"), recording("torch_fp32")
    page = Page("diff", *runs, "--fail-if-slower", 5)
    assert page.plain.startswith("gpuwhy: 1.52× faster")
    assert "Gate passed: no slowdown over the 5%" in page.plain
    assert re.search("Findings gone.*pageable memory.*New findings.*tensor cores", page.plain, re.S)
    assert ["computing", "19%", "100%"] in page.rows


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(tmp_path, name):
    command = job("init repeat 8 [ push") + [name, "kernel", f"k {name.replace('(', '')}", "500"]
    command += ["sync", "sleep", "3000", "pop", "]"]
    record(
        tmp_path,
        command,
        "--items-per-step",
        2,
        "--item-name",
        name,
        "--step-range",
        name + "?",
        FAKE_NVML=f"name={name.splitlines()[0].replace(';', '')}",
    )
    shown = name.replace("\n", " ")
    page = Page("report", tmp_path / "job.gpuwhy")
    assert [len(row) for row in page.rows if row[0] == shown] == [4]
    assert page.tags.count("h2") == page.tags.count("details") == 1
    diff = Page("diff", recording("cuda_few_blocks"), tmp_path / "job.gpuwhy")
    assert [row[-1] for row in diff.rows if row[0].startswith(f"k {shown[:5]}")] == ["new"]


def test_a_huge_job_fits_in_a_comment(tmp_path):
    for rank in range(300):
        events = [event("kernel", "`" * 20_000, 0, 5), event("user_annotation", "r" * 60_000, 0, 5)]
        header = {"distributedInfo": {"rank": rank}, "host_name": "h" * 1000}
        write_events(tmp_path / f"{rank}.json", events, **header)
    page = Page("report", tmp_path)
    assert len(page.source) < 65_536
    assert sum(row[0].startswith("0-299 hhh") for row in page.rows) == 1
