"""Trains MODEL. With `run` it prints its steps a second; with `profile`, what PyTorch counts."""

import json
import sys
import time
from collections import Counter

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

SECONDS = 8


def make(name):
    if name == "resnet":
        from torchvision.models import resnet50

        layout = {"memory_format": torch.channels_last}
        return resnet50().to(**layout), torch.randn(256, 3, 224, 224).to(**layout)
    layer = nn.TransformerEncoderLayer(1024, 16, 4096, dropout=0.0, batch_first=True)
    return nn.TransformerEncoder(layer, 12), torch.randn(32, 512, 1024)


def trainer(model, batch):
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)

    def step():
        optimizer.zero_grad()
        with torch.autocast(batch.device.type, torch.bfloat16):
            loss = model(batch).float().square().mean()
        loss.backward()
        optimizer.step()

    return step


def outermost_first(event):
    return [*outermost_first(event.cpu_parent), event] if event else []


def called_operator(event):
    names = [outer.name for outer in outermost_first(event)]
    return next((name for name in names if name.startswith("aten::")), event.name)


def kernel_time(event):
    """The profiler also gives kernels to CUDA's own events, where their ids happen to match."""
    return sum(kernel.duration for kernel in event.kernels) if "::" in event.name else 0


def time_by_operator(events, time_of):
    """By the operator that the code calls. A backward node counts for the one that made it."""
    events = sorted(events, key=lambda event: (event.time_range.start, -event.time_range.end))
    made_by = {
        event.sequence_nr: called_operator(event)
        for event in events
        if event.sequence_nr >= 0 and not event.fwd_thread
    }
    times = Counter()
    for event in filter(time_of, events):
        nodes = [e for e in outermost_first(event) if e.fwd_thread and e.sequence_nr in made_by]
        name = made_by[nodes[-1].sequence_nr] if nodes else called_operator(event)
        times[name] += time_of(event)
    return times


def main(name, mode):
    torch.manual_seed(0)
    model, batch = make(name)
    step = trainer(model.cuda(), batch.cuda())
    for _ in range(5):
        step()
    torch.cuda.synchronize()
    if mode == "run":
        start, steps = time.perf_counter(), 0
        while time.perf_counter() < start + SECONDS:
            step()
            steps += 1
        torch.cuda.synchronize()
        return {"steps_per_s": steps / (time.perf_counter() - start)}
    with torch.profiler.profile() as profile:
        for _ in range(5):
            step()
        torch.cuda.synchronize()
    with FlopCounterMode(display=False) as counter:
        step()
    times = time_by_operator(profile.events(), kernel_time)
    on_gpu = sum(
        e.device_time
        for e in profile.events()
        if e.device_type.name == "CUDA" and not e.is_user_annotation
    )
    assert abs(times.total() / on_gpu - 1) < 0.01, "the profiler's two sums differ"
    return {"times": times, "flops_per_step": counter.get_total_flops()}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
