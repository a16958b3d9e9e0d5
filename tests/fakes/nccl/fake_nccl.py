"""NCCL's functions, with the payloads of its nvtx_payload_schemas.h, on the fake driver."""

import contextlib
import ctypes
import os
import struct

cuda = ctypes.CDLL("libcuda.so.1")
nccl = ctypes.CDLL("libfake_nccl.so")
RANK = int(os.environ.get("RANK", "0"))
cuda.cuInit(0)


def kernel(name, microseconds):
    cuda.fake_cuda_launch(name.encode(), microseconds)


def synchronize():
    cuda.fake_cuda_synchronize()


@contextlib.contextmanager
def group():
    nccl.fake_nccl_group_start()
    yield
    nccl.fake_nccl_group_end()


class Communicator:
    """Without a hash, it is as before NCCL 2.25.1."""

    def __init__(self, hash, ranks, parent=None):
        self.hash = b"" if hash is None else struct.pack("Q", hash)
        payload = self.hash + struct.pack("iii0q" if hash else "iii", ranks, RANK, 0)
        if parent:
            payload = self.hash + parent.hash + struct.pack("iiiii0q", parent.ranks, RANK, 0, 0, 0)
        self.ranks = ranks
        function = b"ncclCommSplit" if parent else b"ncclCommInitRankConfig"
        nccl.fake_nccl_create(function, payload, len(payload))

    def call(self, name, size, microseconds=100, peer=0):
        short = name in ("AllGather", "AlltoAll")
        payload = self.hash + (struct.pack("Q", size) if short else struct.pack("Qi0q", size, peer))
        runs_as = "SendRecv" if name in ("Send", "Recv", "AlltoAll") else f"{name}_RING_LL"
        kernel = f"ncclDevKernel_{runs_as}".encode()
        nccl.fake_nccl_call(f"nccl{name}".encode(), payload, len(payload), kernel, microseconds)
