"""Uploads of four kinds, each of its own size in MiB. Usage: uploads.py torch|cupy|prefetch."""

import sys

import numpy as np

STEPS = 12
FLOATS_PER_MIB = 1 << 18
random = np.random.default_rng(0)


def floats(mib):
    return random.random(mib * FLOATS_PER_MIB, dtype=np.float32)


def four_kinds(upload, download):
    constant, batches = floats(2), [floats(3) for _ in range(3)]
    state = upload(floats(4))
    for step in range(STEPS):
        upload(constant)
        upload(batches[step % 3])
        state = upload(download(state + 1))
        upload(floats(5))


def with_torch():
    import torch

    four_kinds(lambda array: torch.from_numpy(array).cuda(), lambda tensor: tensor.cpu().numpy())
    pinned = torch.empty(6 * FLOATS_PER_MIB, pin_memory=True)
    state = torch.rand(len(pinned), device="cuda")
    for _ in range(STEPS):
        pinned.copy_(state + 1, non_blocking=True)
        torch.cuda.synchronize()
        state = pinned.to("cuda", non_blocking=True)
    torch.cuda.synchronize()


def with_cupy():
    import cupy

    four_kinds(cupy.asarray, cupy.asnumpy)
    cupy.cuda.Device().synchronize()


def prefetch():
    import torch

    side = torch.cuda.Stream()
    batches = [torch.from_numpy(floats(16)).pin_memory() for _ in range(3)]
    done = torch.cuda.Event()
    for step in range(STEPS):
        with torch.cuda.stream(side):
            batch = batches[step % 3].to("cuda", non_blocking=True)
        torch.cuda.current_stream().wait_stream(side)
        loss = batch.sum()
        done.record()
        done.synchronize()
        loss.item()


{"torch": with_torch, "cupy": with_cupy, "prefetch": prefetch}[sys.argv[1]]()
