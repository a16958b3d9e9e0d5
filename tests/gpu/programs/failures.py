"""Jobs that fail, or seem to, after the first trace window. A comment marks each line at fault."""

import itertools
import os
import queue
import socketserver
import sys
import threading
import time

import torch
import torch._dynamo
import torch.distributed as dist

GIB = 1 << 30
SILENCE_S = 40
SERVERS = ("listens", "takes_requests")
# These take seconds, and the limit for a hang grows with the longest pause after the first launch.
if sys.argv[1] in ("gloo", "nccl", "evaluates"):
    os.environ["NCCL_HOSTID"] = f"rank{os.environ['RANK']}"
    gpu = torch.device("cuda:0")
    backend = "gloo" if sys.argv[1] == "gloo" else "nccl"
    dist.init_process_group(backend, device_id=gpu if backend == "nccl" else None)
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
        # After a minute, workers are sampled less often.
        end = time.monotonic() + (65 if sys.argv[1] == "late_worker" else 0)
        while time.monotonic() < end:
            yield time.sleep(0.05) or 0
        threading.Event().wait()  # worker, late_worker


def worker():
    for _ in torch.utils.data.DataLoader(Blocks(), num_workers=1):
        step().item()


def ranks():
    rank = dist.get_rank()
    for number in itertools.count():
        if rank == 1 and number == 20:
            threading.Event().wait()  # gloo, nccl
        dist.all_reduce(total := step().detach())
        total.item()


def for_long(work):
    end = time.monotonic() + SILENCE_S
    while time.monotonic() < end:
        work()


def computes():
    for_long(lambda: None)
    raise ValueError


def compiles():
    """For the CPU, so that nothing is launched. Most of the work is a child's."""
    powers = itertools.count(2)

    def compile_another():
        torch._dynamo.reset()
        power = next(powers)
        torch.compile(lambda values: values.sin() ** power)(torch.ones(64))

    for_long(compile_another)


def saves():
    """To storage so slow that only the stack tells."""
    bytes_per_s = 1 << 15
    source, sink = os.pipe()

    def drain():
        while os.read(source, bytes_per_s // 8):
            time.sleep(1 / 8)

    threading.Thread(target=drain, daemon=True).start()
    with open(sink, "wb") as file:
        torch.save(torch.ones((SILENCE_S + 4) * bytes_per_s, dtype=torch.uint8).cuda(), file)


def evaluates():
    """One rank works out a metric on the CPU, and the other waits for it in a kernel."""
    scores = model(torch.randn(64, 1024, device="cuda")).detach().cpu().numpy()
    dist.barrier()
    if dist.get_rank() == 0:
        for_long(scores.argsort)
    dist.barrier()
    dist.destroy_process_group()


def listens():
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        threading.Timer(SILENCE_S, server.shutdown).start()
        server.serve_forever()


def takes_requests():
    requests = queue.Queue()
    threading.Timer(SILENCE_S, requests.put, [None]).start()
    requests.get()


def answer():
    with torch.inference_mode():
        model(torch.ones(64, 1024, device="cuda")).sum().item()


JOBS = {"expandable": batch, "gloo": ranks, "nccl": ranks, "late_worker": worker}
for _ in range(0 if sys.argv[1] == "hoard" else 1500):
    answer() if sys.argv[1] in SERVERS else step()
torch.cuda.synchronize()
{**globals(), **JOBS}[sys.argv[1]]()
