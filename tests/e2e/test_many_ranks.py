"""A large job's report stays short, and leads with the ranks that differ."""

import pytest
from export_support import recording
from fake_jobs import MS
from html_support import browser, page_without_errors, view_length, written  # noqa: F401
from product import environment, gpuwhy, json_of
from rank_traces import write_rank

RANKS, SLOW, MISSING = 512, 345, 400


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    for rank in set(range(RANKS)) - {MISSING}:
        write_rank(folder / f"{rank}.json", rank, rank == SLOW, world_size=RANKS)
    return folder


def rows_after(heading, text):
    return next(block for block in text.split("\n\n") if block.startswith(heading)).splitlines()[1:]


def test_text_is_one_screen_that_names_the_slow_and_the_missing_rank(ranks):
    text = gpuwhy("report", ranks, env=environment(COLUMNS=80)).stdout
    lines = text.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 80
    assert f"The other ranks wait for rank {SLOW}" in text
    assert f"missing rank {MISSING}:" in text
    slow, others = (row.split() for row in rows_after("Ranks", text))
    assert slow[:2] == [str(SLOW), "(straggler)"]
    assert others[:3] + others[-3:] == ["the", "other", "510", "32%", "68%", "0%"]
    (all_reduce,) = rows_after("Collectives", text)
    assert all_reduce.split()[3:5] == ["≥95%", str(SLOW)]


def test_markdown_has_the_stragglers_row_first(ranks):
    text = gpuwhy("report", ranks, "--format", "markdown").stdout
    _, slow, others = rows_after("| Ranks", text)
    assert f"{SLOW} (straggler)" in slow and "the other 510" in others
    assert f"rank {SLOW}" in rows_after("| GPUs", text)[1]


def test_json_keeps_every_rank_in_order(ranks):
    numbers = [rank["rank"] for rank in json_of("report", ranks)["ranks"]]
    assert numbers == [rank for rank in range(RANKS) if rank != MISSING]


def test_the_page_has_the_groups_and_then_each_rank_with_the_straggler_first(ranks, page, tmp_path):
    page.open(written(tmp_path, "report", ranks))
    slow, others, first, second = page.texts("#ranks tr:not([hidden]) td.name")[:4]
    assert (slow, others) == (f"{SLOW} (straggler)", "the other 510")
    assert (first.split()[:2], second.split()[0]) == ([str(SLOW), "straggler"], "0")


def test_many_unreadable_files_take_one_note_in_text_and_all_are_in_json(tmp_path):
    for rank in range(10):
        write_rank(tmp_path / f"{rank}.json", rank)
    for rank in range(10, 100):
        (tmp_path / f"{rank}.json").write_text("")
    text = gpuwhy("report", tmp_path).stdout
    assert text.count("Passed over") == 1 and "JSON has 89 more" in text
    notes = json_of("report", tmp_path)["notes"]
    assert sum(note["id"] == "unreadable-file" for note in notes) == 90


def test_a_sample_of_like_ranks_gives_the_same_answer_and_says_so(ranks):
    whole, sample = (json_of("report", ranks, "--ranks", which) for which in ("all", "sample"))
    assert [row["title"] for row in sample["findings"]] == [r["title"] for r in whole["findings"]]
    assert sample["stats"] == pytest.approx(whole["stats"])
    assert (len(sample["gpus"]), sample["trace"]["skimmed_ranks"]) == (511, 511 - 18)
    assert [row["estimated_count"] for row in sample["kernels"]] == [511 * 12] * 2
    text = gpuwhy("report", ranks, "--ranks", "sample").stdout
    assert "493 ranks were only skimmed" in text and f"missing rank {MISSING}:" in text
    slow, others = rows_after("Ranks", text)
    assert f"{SLOW} (straggler)" in slow and "17 of 510 like ones" in others


def test_the_page_of_a_sample_opens_the_straggler(ranks, page, tmp_path):
    page.open(written(tmp_path, "report", ranks, "--ranks", "sample"))
    assert page.text("h1").startswith(f"The other ranks wait for rank {SLOW}")
    page.click(".finding a")
    assert view_length(page) < 100 * MS


def test_skimmed_recordings_keep_their_counters_and_a_broken_one_is_named(tmp_path):
    whole = recording("torch_fp32").read_bytes()
    for number in range(40):
        (tmp_path / f"{number}.gpuwhy").write_bytes(whole)
    (tmp_path / "7.gpuwhy").write_bytes(b"")
    (tmp_path / "9.gpuwhy").write_bytes(whole[:-1])
    sample, expected = json_of("report", tmp_path, "--ranks", "sample"), json_of("report", tmp_path)
    assert sample["trace"]["skimmed_ranks"] > 0
    peaks = [[gpu["peak_memory_bytes"] for gpu in each["gpus"]] for each in (sample, expected)]
    assert peaks[0] == peaks[1]
    notes = {note["id"]: note["text"] for note in sample["notes"]}
    assert "7.gpuwhy" in notes["unreadable-file"] and "9.gpuwhy" in notes["incomplete"]


@pytest.mark.parametrize("flags", [["--ranks", "some"], ["--ranks", "sample", "--to", "1"]])
def test_a_wrong_use_of_the_flag_is_refused(ranks, flags):
    result = gpuwhy("report", ranks, *flags)
    assert result.returncode == 2 and "--ranks" in result.stderr
