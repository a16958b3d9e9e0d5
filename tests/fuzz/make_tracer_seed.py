"""Writes seeds/tracer-messages/, from the built tracer. Run it when tracer/wire.hpp changes."""

import os
import socket
import struct
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
FAKES = BUILD / "tests" / "fakes" / "cuda"
STEP = "push step kernel a 5 graph g 2 5 upload 64 allocate 64 record 1 event-sync 1 pop"
SCRIPT = f"init window 8 1 texture 64 repeat 4 [ {STEP} ] kernel b_fault700 2000 sync"

name = f"gpuwhy-seed-{os.getpid()}"
tracer = str(BUILD / "lib" / "gpuwhy" / "libgpuwhy_tracer.so")
variables = {"LD_LIBRARY_PATH": str(FAKES), "GPUWHY_SOCKET": name}
variables |= {"CUDA_INJECTION64_PATH": tracer, "NVTX_INJECTION64_PATH": tracer}
with socket.socket(socket.AF_UNIX) as listener:
    listener.bind("\0" + name)
    listener.listen()
    with subprocess.Popen([FAKES / "fake_job", *SCRIPT.split()], env=variables):
        messages = listener.accept()[0].makefile("rb").read()


def message(kind, payload):
    return struct.pack("II", kind & 0xFFFFFFFF, len(payload)) + payload


def killed_between_windows(sent):
    """Its greeting and devices, a pause, and then what a dead process leaves in shared memory."""
    devices, hole, l2_call = 4, 13 + 6, 13 + 9
    first = {}
    while sent:
        kind, size = struct.unpack_from("II", sent)
        first.setdefault(kind, sent[: 8 + size])
        sent = sent[8 + size :]
    began = struct.unpack_from("q", first[0], 16)[0]
    pause = message(hole, struct.pack("qqQHBxIQQ", began, began + 1000, 0, 0, 1, 5, 40, 0))
    kernel, graph, wait_start = 2, 3, 5
    kinds = enumerate((kernel, graph, wait_start), 1)
    slots = b"".join(struct.pack("5Q", kind, 9, 1, 1, began + 2000 * i) for i, kind in kinds)
    rows = first[l2_call]
    writes = [
        (~0, 0, struct.pack("QQ48x", 2 * 3 + 1, 0) + slots),
        (~1, 0, struct.pack("QqQ", 50, began + 900, 45)),
        (~1, 24 + 65 * 32, struct.pack("qQ", began, 5)),
        (~2, 8, struct.pack("QQ", len(rows), 0) + rows),
    ]
    shared = b"".join(message(part, struct.pack("I", at) + data) for part, at, data in writes)
    return first[0] + first[devices] + pause + shared


(HERE / "seeds" / "tracer-messages" / "killed").write_bytes(killed_between_windows(messages))
# A native job sends none of these.
ALLOCATORS = 12
ERROR = (
    b"CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 1 GiB allowed; 3 MiB reserved in total"
)
for texts in ([b"error", ERROR, b"1", b"2", b"a.py", b"f", b"3"], [b"peaks", b"1", b"2"]):
    messages += message(ALLOCATORS, b"".join(text + b"\0" for text in texts))
# The binaries' paths are this machine's.
own = bytes(HERE.parents[1])
(HERE / "seeds" / "tracer-messages" / "job").write_bytes(messages.replace(own, b"x" * len(own)))
