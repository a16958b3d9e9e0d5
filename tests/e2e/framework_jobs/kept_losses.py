"""Trains on tensors that claim to be on the fake GPU, and keeps something from each step."""

import collections
import ctypes
import sys
import time

import fake_gpu
import torch


def header_of(storage):
    return ctypes.string_at(storage._cdata, 64)


def device_offset():
    """Where a storage has its device, as PyTorch itself shows by making one for a GPU."""
    make = torch._C._construct_storage_from_data_pointer
    host, gpu = (make(4096, torch.device(name), 8) for name in ("cpu", "cuda:0"))
    pairs = zip(header_of(host), header_of(gpu))
    return next(at for at, pair in enumerate(pairs) if pair == (0, 1))


def to_gpu(tensor):
    ctypes.memmove(tensor.untyped_storage()._cdata + OFFSET, b"\1\0", 2)
    return tensor


def allocate(mib):
    if not any(fake_gpu.driver().fake_cuda_allocate(mib) for _ in range(2)):
        raise torch.OutOfMemoryError


class Log:
    def __init__(self):
        self.outputs = collections.deque()


OFFSET = device_offset()
model = torch.nn.Sequential(torch.nn.Linear(512, 512, bias=False))
optimizer = torch.optim.Adam(model.parameters())
model(torch.ones(512)).sum().backward()
optimizer.step()
weight = model[0].weight
for each in (weight, weight.grad, *(optimizer.state[weight][k] for k in ("exp_avg", "exp_avg_sq"))):
    to_gpu(each)
on_host = torch.empty(1 << 24)
losses, log = [], Log()
allocate(100)
if sys.argv[1] == "graphs":
    # The leak begins and fills the GPU between the regular counts at 7.5 and 15.5 s.
    time.sleep(8)
while True:
    for _ in range(10):
        optimizer.zero_grad(set_to_none=False)
    fake_gpu.step()
    allocate(10)
    if sys.argv[1] == "graphs":
        losses.append(to_gpu((torch.ones(1, requires_grad=True) * 2).sum()))
    else:
        output = to_gpu(torch.empty(10 << 20, dtype=torch.uint8))
        log.outputs.append({"whole": output, "view": output[:1]})
        del output
    time.sleep(0.02)
