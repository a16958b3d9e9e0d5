"""Real NCCL between two ranks that share the card. They take turns on it, and talk over loopback,
so this proves names, sizes and who waits, and not bandwidth."""

from pathlib import Path

import pytest
from test_frameworks import VARIABLES, command_for, is_installed

SOURCE = (Path(__file__).parent / "programs" / "ranks.py").read_text()
STEPS = 40
WEIGHT_BYTES = 1024 * 1024 * 4


def report_on(run, kind):
    if not is_installed("torch"):
        pytest.skip("needs PyTorch")
    *launch, _ = command_for("torchrun", "ranks.py")
    options = {"files": {"ranks.py": SOURCE}, "limit_s": 120, "variables": VARIABLES}
    return run(*launch, kind, STEPS, flags=["--trace", "full"], **options).report()


@pytest.mark.parametrize(
    ("kind", "names"), [("ddp", ["all-reduce"]), ("fsdp", ["all-gather", "reduce-scatter"])]
)
def test_counts_and_bytes_are_exact(run, record_property, kind, names):
    rows = report_on(run, kind)["collectives"]
    record_property(f"collectives of {kind}", rows)
    found = {(row["name"], row["ranks"]): (row["count"], row["bytes"]) for row in rows}
    for name in names:
        assert found[name, 2] == (STEPS, STEPS * WEIGHT_BYTES)


@pytest.mark.alone
def test_ranks_that_are_late_by_turns_are_explained(run, record_property):
    report = report_on(run, "turns")
    (row,) = (row for row in report["collectives"] if row["name"] == "all-reduce")
    record_property("all-reduce of ranks that are 100 ms late by turns", row)
    assert row["waiting_ns"] == pytest.approx(STEPS * 50e6, rel=0.25)
    assert (row["latest_rank"], row["late_cause"], row["partial"]) == (None, "host-work", False)
    (finding,) = (each for each in report["findings"] if each["id"] == "straggler")
    assert finding["source"].endswith("# late")
