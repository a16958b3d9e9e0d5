"""Two layers that launch the same kernels."""

import fake_gpu
import torch
from fake_kernels import Kernels
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(4, 4)
        self.down = nn.Linear(4, 4)

    def forward(self, x):
        hidden = self.up(x)
        hidden = hidden.relu()
        return self.down(hidden)


model = nn.Sequential(nn.LayerNorm(4), Block())
batch = torch.ones(2, 4)
with Kernels(microseconds=1000):
    for _ in range(40):
        model.zero_grad()
        model(batch).sum().backward()
        fake_gpu.driver().fake_cuda_synchronize()
