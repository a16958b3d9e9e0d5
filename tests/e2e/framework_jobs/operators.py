"""Prints what it computes, and when each of its parts began and ended. One part is profiled."""

import contextlib
import ctypes
import json
import os
import threading
import warnings

import fake_gpu
import torch
from fake_kernels import Kernels
from torch import nn

libtorch = ctypes.CDLL("libtorch_cpu.so", os.RTLD_NOLOAD)
is_hooked = libtorch._ZN2at18hasGlobalCallbacksEv
is_hooked.restype = ctypes.c_bool
seen = {}


@contextlib.contextmanager
def part(name):
    fake_gpu.launch("before_" + name, 1)
    with Kernels():
        yield
    fake_gpu.launch("after_" + name, 1)


class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * 2

    @staticmethod
    def backward(context, gradient):
        return gradient * 2


torch.manual_seed(0)
warnings.simplefilter("ignore")
convolve = nn.Conv2d(3, 8, 3, stride=2, padding=1, bias=False)
project = nn.Linear(16, 10)
images = torch.randn(2, 3, 8, 8)
with (
    part("profiled"),
    torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True
    ) as profile,
):
    hidden = project(Double.apply(convolve(images)).flatten(2))
    loss = torch.baddbmm(torch.ones(1), hidden, hidden.transpose(1, 2), beta=0.5)[0].sum()
    loss.backward()
profile.export_chrome_trace("profile.json")
seen["results"] = [loss.item(), convolve.weight.grad.sum().item()]

left, right = torch.ones(2, 3), torch.ones(3, 5)
with part("autocast"), torch.autocast("cpu", torch.bfloat16):
    torch.mm(left, right)

with part("odd"):
    torch.mm(left.long(), right.long())
    torch.mm(left.double()[:0], right.double())
    torch.mm(left.to_sparse(), right)
    with contextlib.suppress(RuntimeError):
        torch.mm(torch.ones([1] * 7), right)
nested = torch.nested.nested_tensor([left, left[:1]])
torch.bmm(nested, torch.nested.nested_tensor([right, right]))


def multiply():
    with Kernels():
        torch.mm(left.half(), right.half())


with part("thread"):
    thread = threading.Thread(target=multiply)
    thread.start()
    thread.join()

child = os.fork()
if child == 0:
    os._exit(int((left + 1).sum() != 12 or is_hooked()))
seen["child"] = os.waitpid(child, 0)[1]
seen["hooked"] = {"after a fork": is_hooked()}

for _ in range(600):
    left.add_(1)
seen["hooked"]["after work on the CPU"] = is_hooked()
fake_gpu.launch("wake", 1)
seen["hooked"]["after the next launch"] = is_hooked()

# The credit for tracing ends after 20,000 launches.
for _ in range(25_000):
    fake_gpu.launch("many", 0)
seen["hooked"]["between windows"] = is_hooked()
print(json.dumps(seen))
