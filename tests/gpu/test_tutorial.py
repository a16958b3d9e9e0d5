"""A new user's walk: apply the fix for the first finding, and run again."""

from pathlib import Path

import pytest
from test_frameworks import PYTHON, is_installed

pytestmark = pytest.mark.alone

SCRIPT = Path(__file__).resolve().parents[2] / "examples" / "tutorial" / "train.py"
# By finding: what its advice must say, the text to replace, and its replacement.
FIXES = {
    "no-tensor-cores": ("bf16=True", "    report_to=[],\n", "    report_to=[],\n    bf16=True,\n"),
    "unaligned-matmul": ("50,304", "vocab_size=50257", "vocab_size=50304"),
}


def test_the_reports_alone_double_a_stock_scripts_speed(run, record_property):
    if not is_installed("transformers"):
        pytest.skip(f"{PYTHON} lacks transformers")
    source, rates, left = SCRIPT.read_text(), [], dict(FIXES)
    while True:
        job = run(PYTHON, "train.py", files={"train.py": source}, limit_s=90)
        report = job.report()
        rates.append(report["stats"]["throughput"])
        findings = [(finding["id"], finding["speedup"]) for finding in report["findings"]]
        record_property("tutorial", (1000 / rates[-1], findings, job.stdout.splitlines()[-1]))
        if not findings or findings[0][0] not in left:
            break
        advice, old, new = left.pop(findings[0][0])
        assert advice in report["findings"][0]["fix"]
        source = source.replace(old, new)
    assert rates == sorted(rates) and rates[-1] >= 2 * rates[0]
