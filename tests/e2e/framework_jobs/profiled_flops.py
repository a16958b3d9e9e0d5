"""Saves a profile of a step on the CPU, and prints the FLOPs that PyTorch counts in it."""

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

model = nn.Sequential(
    nn.Conv2d(3, 8, 3, stride=2, padding=1),
    nn.Conv2d(8, 12, (3, 5), dilation=2, padding=2),
    nn.ConvTranspose2d(12, 6, 3, stride=2, output_padding=1),
    nn.Flatten(2),
    nn.Conv1d(6, 10, 4, stride=3),
    nn.LazyLinear(14),
    nn.Linear(14, 9, bias=False),
)
images = torch.randn(2, 3, 17, 20)


def step():
    rows = model(images)
    (rows @ rows.mT).sum().backward()


step()
with FlopCounterMode(display=False) as counter:
    step()
with torch.profiler.profile(record_shapes=True) as profile:
    step()
profile.export_chrome_trace("cpu.json")
print(counter.get_total_flops())
