"""Writes seeds/tracer-messages/job, from the built tracer. Run it when tracer/wire.hpp changes."""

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
# A native job sends none of these.
ALLOCATORS = 12
ERROR = (
    b"CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 1 GiB allowed; 3 MiB reserved in total"
)
for texts in ([b"error", ERROR, b"1", b"2", b"a.py", b"f", b"3"], [b"peaks", b"1", b"2"]):
    payload = b"".join(text + b"\0" for text in texts)
    messages += struct.pack("II", ALLOCATORS, len(payload)) + payload
# The binaries' paths are this machine's.
own = bytes(HERE.parents[1])
(HERE / "seeds" / "tracer-messages" / "job").write_bytes(messages.replace(own, b"x" * len(own)))
