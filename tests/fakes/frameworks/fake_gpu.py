"""Lets a framework's CPU build feed the fake driver."""

import ctypes
import functools


@functools.cache
def driver():
    cuda = ctypes.CDLL("libcuda.so.1")
    cuda.cuInit(0)
    return cuda


def launch(name, microseconds):
    driver().fake_cuda_launch(f"fake_{name}".encode(), microseconds)


def step(kernel="gemm"):
    driver().fake_cuda_launch(kernel.encode(), 15_000)
    launch("update", 5_000)
    driver().fake_cuda_synchronize()


def __getattr__(name):
    import torch

    class Model(torch.nn.Module):
        def __init__(self, frozen=1, kernel="gemm"):
            super().__init__()
            self.kernel = kernel
            self.weight = torch.nn.Parameter(torch.ones(1))
            self.register_buffer("frozen", torch.ones(frozen))

        def forward(self, x):
            step(self.kernel)
            return self.weight.sum()

    if name != "Model":
        raise AttributeError(name)
    return Model
