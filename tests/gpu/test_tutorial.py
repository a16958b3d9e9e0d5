"""A new user's walk: apply the fix for the first finding, and run again."""

from pathlib import Path

import pytest
from test_frameworks import PYTHON, is_installed

pytestmark = pytest.mark.alone

SCRIPT = Path(__file__).resolve().parents[2] / "examples" / "tutorial" / "train.py"
STEPS, BATCH = 50, 128
# What the first finding must say, the text to replace, and its replacement.
FIXES = [
    ("num_workers=8", "pin_memory=True)", "pin_memory=True, num_workers=8)"),
    (
        "torch.autocast",
        "    scores = model(images)\n",
        '    with torch.autocast("cuda", torch.bfloat16):\n        scores = model(images)\n',
    ),
    (
        "train.py:43",
        "    for row, label in zip(scores, labels):\n"
        "        correct += (row.argmax() == label).item()\n",
        "    correct += (scores.argmax(dim=1) == labels).sum()\n",
    ),
]


def reads_from_gpu(report):
    reads = (copy for copy in report["copies"] if copy["kind"] == "device-to-host")
    return sum(copy["estimated_count"] for copy in reads)


def test_the_reports_alone_lead_through_all_three_faults(run, record_property):
    if not is_installed("torchvision"):
        pytest.skip(f"{PYTHON} lacks torchvision")

    def report_on(source):
        job = run(PYTHON, "train.py", files={"train.py": source}, limit_s=90)
        report = job.report()
        findings = [finding["id"] for finding in report["findings"]]
        step_ms = 1000 / report["stats"]["throughput"]
        record_property("tutorial", f"{step_ms:.1f} ms a step, {findings}; its own {job.stdout!r}")
        return report

    source = SCRIPT.read_text()
    reports = [report_on(source)]
    for advice, old, new in FIXES:
        assert advice in str(reports[-1]["findings"][0])
        source = source.replace(old, new)
        reports.append(report_on(source))
    rates = [report["stats"]["throughput"] for report in reports]
    assert rates[0] < rates[1] < rates[2] and rates[-1] > 3 * rates[0]
    # The last fix gains less than two runs of a host-bound job can differ, so count its waits.
    assert reads_from_gpu(reports[-2]) > 0.9 * STEPS * BATCH
    assert reads_from_gpu(reports[-1]) < STEPS
    assert "Waits for results" not in str(reports[-1]["findings"])
