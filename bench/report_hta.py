"""The peer in bench/report.py: loads a trace with HolisticTraceAnalysis, and breaks it down.

Prints the seconds that this took, without starting Python and importing.
"""

import json
import logging
import sys
import time
from pathlib import Path

from hta.trace_analysis import TraceAnalysis


def main() -> None:
    logging.disable(logging.WARNING)
    trace = Path(sys.argv[1])
    began, cpu_began = time.perf_counter(), time.process_time()
    analysis = TraceAnalysis(trace_files={0: trace.name}, trace_dir=str(trace.parent))
    analysis.get_temporal_breakdown(visualize=False)
    analysis.get_gpu_kernel_breakdown(visualize=False)
    analysis.get_idle_time_breakdown(visualize=False)
    figures = {
        "wall_s": time.perf_counter() - began,
        "cpu_s": time.process_time() - cpu_began,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
