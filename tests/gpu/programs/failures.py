"""Jobs that fail, or seem to, after the first trace window. A comment marks each line at fault."""

import itertools
import os
import sys
import threading
import time

import torch
import torch._dynamo
import torch.distributed as dist

GIB = 1 << 30
# These take seconds, and the limit for a hang grows with the longest pause after the first launch.
if sys.argv[1] in ("gloo", "nccl"):
    os.environ["NCCL_HOSTID"] = f"rank{os.environ['RANK']}"
    gpu = torch.device("cuda:0")
    dist.init_process_group(sys.argv[1], device_id=gpu if sys.argv[1] == "nccl" else None)
if sys.argv[1] in ("address", "spin"):
    import cupy

    cupy.RawKernel('extern "C" __global__ void first() {}', "first").compile()
model = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024) for _ in range(8))).cuda()
optimizer = torch.optim.Adam(model.parameters())


def step(batch=64):
    optimizer.zero_grad(set_to_none=False)
    loss = model(torch.ones(batch, 1024, device="cuda")).sum()  # batch, expandable
    loss.backward()
    optimizer.step()
    return loss


def gibibytes(count):
    size = int(count * GIB)
    return torch.empty(size, dtype=torch.uint8, device=0)  # neighbour, outputs, fragments, fraction


def free_gib():
    return torch.cuda.mem_get_info()[0] / GIB


def graphs():
    losses, rows = [], int(free_gib() * 400)
    while True:
        losses.append(model(torch.ones(rows, 1024, device="cuda")).sum())
        step().item()
        time.sleep(0.05)


def outputs():
    kept, size = [], free_gib() / 100
    while True:
        kept.append(gibibytes(size))
        step().item()
        time.sleep(0.05)


def batch():
    step(int(free_gib() * GIB / 4096 / 4))


def request():
    torch.empty(1 << 42, device="cuda")  # request


def weights():
    layers = []
    while True:
        layers.append(torch.nn.Linear(32768, 32768, device="cuda"))  # weights


def neighbour():
    gibibytes(free_gib() + 5)


def fragments():
    block = torch.empty(int((free_gib() - 2) * GIB), dtype=torch.uint8, device="cuda")
    size = block.numel() / GIB / 21
    del block
    pieces = [gibibytes(size) for _ in range(20)]
    del pieces[::2]
    gibibytes(3 * size)


def fraction():
    torch.cuda.set_per_process_memory_fraction(0.05)
    gibibytes(free_gib() / 2)


def hoard():
    _kept = gibibytes(free_gib() * 0.6)
    print("ready", flush=True)
    sys.stdin.read()


def caught():
    try:
        request()
    except torch.OutOfMemoryError:
        step().item()
    raise ValueError


def kernel(body):
    source = f'extern "C" __global__ void broken(volatile int* p) {{ {body} }}'
    compiled, data = cupy.RawKernel(source, "broken"), cupy.empty(4, "int32")
    compiled.compile()
    torch.cuda.synchronize()
    return compiled, ((1,), (1,), (data,))


def address():
    broken, arguments = kernel("p[1LL << 40] = 1;")
    broken(*arguments)  # address
    torch.cuda.synchronize()


def token():
    table, ids = torch.nn.Embedding(10, 1024).cuda(), torch.full((64,), 99).cuda()
    hidden = table(ids)  # token
    model(hidden).sum().item()


def replay():
    table, ids = torch.ones(10).cuda(), torch.zeros(4, dtype=torch.long).cuda()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        _picked = table[ids]
    ids += 99
    torch.cuda.synchronize()
    graph.replay()  # replay
    torch.cuda.synchronize()


def spin():
    """It gives up after 55 s, so that a test that fails leaves no kernel behind."""
    now = 'asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));'
    loop = f"do {{ {now} }} while (now < end);"
    broken, arguments = kernel(f"long long now; {now} long long end = now + 55e9; {loop}")
    broken(*arguments)  # spin
    torch.cuda.synchronize()


def deadlock():
    threading.Event().wait()  # deadlock


class Blocks(torch.utils.data.IterableDataset):
    def __iter__(self):
        threading.Event().wait()  # worker
        yield 0


def worker():
    next(iter(torch.utils.data.DataLoader(Blocks(), num_workers=1)))


def ranks():
    rank = dist.get_rank()
    for number in itertools.count():
        if rank == 1 and number == 20:
            threading.Event().wait()  # gloo, nccl
        dist.all_reduce(total := step().detach())
        total.item()


def computes():
    end = time.monotonic() + 40
    while time.monotonic() < end:
        pass
    raise ValueError


JOBS = {"expandable": batch, "gloo": ranks, "nccl": ranks}
for _ in range(0 if sys.argv[1] == "hoard" else 1500):
    step()
torch.cuda.synchronize()
{**globals(), **JOBS}[sys.argv[1]]()
