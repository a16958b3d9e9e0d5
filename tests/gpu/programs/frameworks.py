"""`frameworks.py NAME` runs a small job whose output is the same on every run."""

import os
import sys

STEPS = 20


def network():
    import torch

    torch.manual_seed(0)
    layers = [torch.nn.Linear(64, 256), torch.nn.GELU(), torch.nn.Linear(256, 64)]
    return torch.nn.Sequential(*layers).cuda(), torch.randn(STEPS, 32, 64)


def train(model, batches):
    losses = []
    for batch in batches:
        batch = batch.cuda()
        loss = (model(batch) - batch).square().mean()
        loss.backward()
        # By hand, since torch.optim takes seconds to import.
        for parameter in model.parameters():
            parameter.data -= 0.1 * parameter.grad
        model.zero_grad()
        losses.append(loss.item())
    return losses


def eager():
    print(train(*network()))


def compiled():
    import torch

    # No reduction is compiled: tuning could change the order of its sums.
    model, batches = network()
    forward = torch.compile(model)
    with torch.no_grad():
        print([forward(batch.cuda()).sum().item() for batch in batches])


def graphs():
    import torch

    torch.set_grad_enabled(False)
    model, batches = network()
    batch = batches[0].cuda()
    model(batch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total = model(batch).sum()
    for values in batches:
        batch.copy_(values)
        graph.replay()
        print(total.item())


def workers():
    from torch.utils.data import DataLoader

    model, batches = network()
    loader = DataLoader(batches.flatten(0, 1), batch_size=32, num_workers=2, pin_memory=True)
    print(train(model, loader))


def torchrun():
    import torch

    # Gloo's ranks greet on standard output, in any order.
    results = os.dup(1)
    os.dup2(2, 1)
    torch.distributed.init_process_group("gloo")
    rank = torch.distributed.get_rank()
    model, batches = network()
    losses = train(torch.nn.parallel.DistributedDataParallel(model), batches + rank)
    if rank == 0:
        os.write(results, f"{losses}\n".encode())
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


def jax():
    import jax
    import numpy

    step = jax.jit(lambda values: jax.numpy.sin(values) + 0.5 * values)
    values = jax.device_put(numpy.arange(1 << 16, dtype="float32"), jax.devices("gpu")[0])
    for _ in range(STEPS):
        values = step(values)
    print(numpy.asarray(values).sum())


def cupy():
    import cupy

    step = cupy.ElementwiseKernel("float32 x", "float32 y", "y = sinf(x) + 0.5f * x", "wave")
    values = cupy.arange(1 << 16, dtype="float32")
    for _ in range(STEPS):
        values = step(values)
    print(values.get().sum())


if __name__ == "__main__":
    jobs = (eager, compiled, graphs, workers, torchrun, jax, cupy)
    {job.__name__: job for job in jobs}[sys.argv[1]]()
