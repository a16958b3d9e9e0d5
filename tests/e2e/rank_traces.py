"""Writes the PyTorch traces of a made-up data-parallel job."""

import gzip
import json


def rank_trace(rank, is_slow=False, **distributed):
    """Steps of 31 ms. The slow rank's host works for 20 of them, while the others wait."""
    events = []
    for step in range(12):
        start = 1000 + 31_000 * step + (20_000 if is_slow else 0)
        kernels = [("gemm", start, 10_000), ("ncclDevKernel_AllReduce", start + 10_000, 21_000)]
        for number, (name, time, length) in enumerate(kernels):
            args = {"correlation": 1 + 2 * step + number, "device": rank % 8, "stream": 7}
            length -= 20_000 if is_slow and number else 0
            row = {"ph": "X", "pid": 1, "tid": 1, "args": args}
            call = {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": time - 10, "dur": 5}
            events += [row | call, row | {"cat": "kernel", "name": name, "ts": time, "dur": length}]
    return json.dumps({"distributedInfo": {"rank": rank, **distributed}, "traceEvents": events})


def write_rank(path, rank, is_slow=False, **distributed):
    content = rank_trace(rank, is_slow, **distributed).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
