"""Makes a long PyTorch trace from a real one. Usage: report_trace.py SOURCE COPIES OUTPUT."""

import gzip
import itertools
import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

EVENT_START = re.compile(r'(?=^  \{\n    "(?:ph|name)")', re.MULTILINE)
TIME = re.compile(r'"ts": ([\d.]+), "dur": ([\d.]+)')
# What counts up in a longer run: times, the numbers of steps, and ids that join events.
COUNTER = re.compile(
    r'("ts": |ProfilerStep#|"(?:id|correlation|[Ee]xternal id|Ev Idx|Sequence number)": )([1-9]\d*)'
)
HOST_EVENT = re.compile(
    r'"cat": "(?:cpu_op|user_annotation|python_function|fwdbwd|Operator)"|"name": "\[memory\]"'
)


def is_repeated(event: str) -> bool:
    of_whole_trace = ('"ph": "M"', '"cat": "Trace"', '"s": "g"')
    return not any(mark in event for mark in of_whole_trace)


def strides_of(events: list[str]) -> dict[str, int]:
    """How far each counter moves from one copy to the next."""
    text = "".join(events)
    times = [(Decimal(start), Decimal(length)) for start, length in TIME.findall(text)]
    span = max(start + length for start, length in times) - min(start for start, _ in times)
    counters = COUNTER.findall(text)
    steps = {number for key, number in counters if key == "ProfilerStep#"}
    ids = [int(number) for key, number in counters if key not in ('"ts": ', "ProfilerStep#")]
    strides = dict.fromkeys((key for key, _ in counters), max(ids))
    return strides | {'"ts": ': int(span) + 1, "ProfilerStep#": len(steps)}


def copies_of(events: list[str], strides: dict[str, int], copies: int) -> Iterator[str]:
    parts = COUNTER.split("".join(events))
    counters = [(int(number), strides[key]) for key, number in zip(parts[1::3], parts[2::3])]
    for copy in range(copies):
        parts[2::3] = [str(number + copy * stride) for number, stride in counters]
        yield "".join(parts)


def repeat_trace(source: Path, copies: int, output: Path) -> None:
    """As the profiler does, writes all operators first, and then the calls and the GPU's work."""
    head, *events = EVENT_START.split(gzip.decompress(source.read_bytes()).decode())
    repeated = list(itertools.takewhile(is_repeated, events))
    if not repeated:
        raise ValueError(f"{source} is not laid out as PyTorch's profiler writes a trace")
    strides = strides_of(repeated)
    on_host = [event for event in repeated if HOST_EVENT.search(event)]
    in_cuda = [event for event in repeated if not HOST_EVENT.search(event)]
    with output.open("w") as file:
        file.write(head)
        file.writelines(copies_of(on_host, strides, copies))
        file.writelines(copies_of(in_cuda, strides, copies))
        file.writelines(events[len(repeated) :])


if __name__ == "__main__":
    repeat_trace(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
