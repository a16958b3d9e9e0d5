"""Files that release 0.1.0 wrote, and the totals in them."""

import zlib
from pathlib import Path

from product import json_of

RELEASED = Path(__file__).with_name("released")
TESTLOGS = [*sorted(RELEASED.with_name("testlogs").glob("version-1*")), *RELEASED.glob("*.pb")]
GPU_TOTALS = (
    "kernel_count",
    "kernel_ns",
    "comm_ns",
    "overlap_ns",
    "busy_ns",
    "compute_ns",
    "copy_ns",
)


def totals_of(path):
    """What was measured, without what an analysis makes of it."""
    report, totals = json_of("report", path), {}
    for position, gpu in enumerate(report["gpus"]):
        totals[f"gpu {position}"] = {key: gpu[key] for key in GPU_TOTALS}
    for copy in report["copies"]:
        name = f"copy {copy['kind']}{' pageable' * copy['pageable']}"
        totals[name] = [copy["count"], copy["bytes"], copy["total_ns"]]
    for kind in ("kernel", "range"):
        for row in report[f"{kind}s"]:
            # Whole names run to thousands of characters.
            name = f"{kind} {row['name'][:32]} {zlib.crc32(row['name'].encode()):08x}"
            totals[name] = [row["count"], row["total_ns"]]
    return totals
