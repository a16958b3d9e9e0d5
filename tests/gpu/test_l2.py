"""L2 windows on the card. Lines that persist load faster than others after a flood of data."""

import re
import subprocess
from pathlib import Path

import pytest

# Another process would evict the lines, and share the set-aside.
pytestmark = pytest.mark.alone


@pytest.fixture(scope="module")
def seen(library_program):
    program = library_program(Path(__file__).parent / "programs" / "l2_windows.cu", "-lcuda")
    result = subprocess.run([program], capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    values = dict(line.split("\t") for line in result.stdout.splitlines())
    if "limits" not in values:
        pytest.skip(values["support"])
    return values


def latency(seen, use):
    return int(seen[f"cycles {use}"]) / int(seen["cycles no window"])


def test_the_probe_tells_the_cache_from_memory(seen, record_property):
    record_property("L2 limits in bytes", seen["limits"])
    cycles = {name[7:]: int(value) for name, value in seen.items() if name.startswith("cycles ")}
    record_property("cycles a load", cycles)
    assert latency(seen, "cached") < 0.7


def test_the_probe_sees_a_window_that_was_set_without_gpuwhy(seen):
    assert latency(seen, "without gpuwhy") < 0.85


@pytest.mark.parametrize(
    "use",
    [
        "stream",
        "runtime launch",
        "driver launch",
        "launch over stream window",
        "graph",
        "node",
        "child graph",
        "updated instance",
        "captured from a stream with a window",
        "captured launch",
        "window set during capture",
        "scope during capture",
    ],
)
def test_lines_persist(seen, use):
    assert latency(seen, use) < 0.85


@pytest.mark.parametrize(
    "use",
    [
        "cleared stream",
        "next launch",
        "stream under launch window",
        "stream under empty launch window",
        "earlier instance",
        "graph launched on a stream with a window",
        "captured on a forked stream",
        "after a scope",
    ],
)
def test_lines_do_not_persist(seen, use):
    assert latency(seen, use) > 0.96


def test_only_kernel_nodes_are_counted(seen):
    assert seen["kernel nodes"] == "1"


@pytest.mark.parametrize(
    "case",
    [
        "nested on own",
        "nested on legacy",
        "nested on per-thread",
        "another context",
        "scope beside a capture",
    ],
)
def test_a_scope_puts_everything_back(seen, case):
    assert seen[case] == "true"


def test_a_scope_reads_back_what_was_granted(seen):
    assert seen["granted window is the one asked for"] == "true"
    assert 5 << 20 <= int(seen["granted for 5 MiB"]) < 16 << 20


def test_the_check_agrees_with_the_driver_but_for_meaningless_values(seen):
    verdicts = {name: value for name, value in seen.items() if name.startswith("verdict ")}
    assert len(verdicts) == 384
    for name, value in verdicts.items():
        _, _, ratio, hit, miss = name.split()
        result, rule = value.split()
        if ratio == "nan" or "3" in (hit, miss):
            assert rule != "ok", name
        else:
            assert (result == "0") == (rule == "ok"), name
    assert seen["driver on too large a set-aside"] != "0"


@pytest.mark.parametrize(
    ("memory", "rule"),
    [
        ("a tail", "ok"),
        ("pinned memory", "ok"),
        ("pooled memory", "ok"),
        ("a symbol", "ok"),
        ("two mapped pieces", "ok"),
        ("a tail and a byte", "past-allocation"),
        ("the heap", "no-allocation"),
        ("freed memory", "no-allocation"),
    ],
)
def test_a_window_is_checked_against_its_allocation(seen, memory, rule):
    assert seen[f"window on {memory}"].split(":")[0] == rule


def test_tuning_leaves_the_data_and_the_policy_as_they_were(seen, record_property):
    record_property("tuning an update in place", seen["tuning"])
    assert re.match(r"(a|no) window helps: the best of \d+ candidates", seen["tuning"])
    assert seen["count after tuning"] == "0"
    assert seen["tuning left the policy"] == "true"
