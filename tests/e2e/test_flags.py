"""Command lines as people type them."""

import json
import shutil
import subprocess

import pytest
from product import SOURCE, environment, gpuwhy, json_of

RECORDING = SOURCE / "tests" / "e2e" / "recordings" / "torch_fp32.gpuwhy"


@pytest.mark.parametrize(
    ("words", "message", "status"),
    [
        ("reprot a", "no command reprot. Did you mean report?", 2),
        ("TOP", "no command TOP. Did you mean top?", 2),
        ("profile a", "no command profile.\n", 2),
        ("--verison", "Did you mean --version?", 2),
        ("report --fromat=json", "no option --fromat. Did you mean --format?", 2),
        ("report -format json a", "no option -format. Did you mean --format?", 2),
        ("diff a b --fail_if_slower 5", "Did you mean --fail-if-slower?", 2),
        ("serve --port 9400", "Did you mean --metrics-port?", 2),
        ("info --verbose", "no option --verbose.\n", 2),
        ("run --tarce full -- true", "Did you mean --trace?", 125),
        ("run --overhead 0,5 true", "with a decimal point", 125),
    ],
)
def test_a_slip_is_named_with_what_was_meant(words, message, status):
    result = gpuwhy(*words.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


def test_a_value_may_follow_a_space_or_an_equals_sign():
    spaced = json_of("report", RECORDING, "--items-per-step", "2.5", "--item-name", "a=b")
    assert json_of("report", RECORDING, "--items-per-step=2.5", "--item-name=a=b") == spaced
    assert spaced["stats"]["throughput_unit"] == "a=b/s"


@pytest.mark.parametrize("off", ["false", "FALSE", "Off", "0"])
def test_booleans_and_choices_take_any_case(tmp_path, off):
    flags = ("--trace", "OFF", f"--allow-cpu-metrics={off}", "-o", tmp_path / "job.gpuwhy")
    assert gpuwhy("run", *flags, "true").returncode == 0
    assert json_of("report", tmp_path / "job.gpuwhy")["host"]["cpu_s"] is None


def test_paths_may_hold_spaces_and_other_scripts(tmp_path):
    folder = tmp_path / "мои файлы, 実験 [1]"
    folder.mkdir()
    copy = shutil.copy(RECORDING, folder / "é a.gpuwhy")
    assert gpuwhy("report", copy, "-o", folder / "出力.txt").returncode == 0
    assert (folder / "出力.txt").read_text() == gpuwhy("report", RECORDING).stdout


@pytest.mark.parametrize("form", ["text", "json", "csv", "html", "testlog-json"])
def test_a_locale_with_decimal_commas_changes_nothing(tmp_path, form):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de.UTF-8"], check=True)
    german = environment(LOCPATH=tmp_path, LC_ALL="de.UTF-8")
    assert subprocess.check_output(["locale", "decimal_point"], env=german) == b",\n"
    words = ("report", RECORDING, "--items-per-step", "2.5", "--format", form)
    expected = gpuwhy(*words, env=environment(LC_ALL="C.UTF-8"))
    assert (expected.returncode, gpuwhy(*words, env=german).stdout) == (0, expected.stdout)


def test_a_folders_files_are_taken_in_the_order_of_their_numbers(tmp_path):
    for rank in (10, 2):
        kernel = {"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1, "pid": rank}
        (tmp_path / f"rank-{rank}.json").write_text(json.dumps([kernel]))
    assert [gpu["index"] for gpu in json_of("report", tmp_path)["gpus"]] == [2, 10]


def test_a_folder_still_reads_with_its_own_report_and_diff_in_it(tmp_path):
    kernel = {"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1, "pid": 0}
    (tmp_path / "trace.json").write_text(json.dumps({"schema": 1, "traceEvents": [kernel]}))
    expected = json_of("report", tmp_path)
    (tmp_path / "diff.json").write_text(json.dumps(json_of("diff", tmp_path, tmp_path)))
    for _ in range(2):
        result = gpuwhy("report", tmp_path, "-o", tmp_path / "report.json")
        assert result.returncode == 0, result.stderr
        assert json.loads((tmp_path / "report.json").read_text()) == expected
