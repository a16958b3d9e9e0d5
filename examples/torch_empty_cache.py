"""Trains a deep network, and empties PyTorch's memory cache after every step to "save memory"."""

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn

args = parse_arguments()
with torch.device("cuda"):
    blocks = [nn.Sequential(nn.Linear(2048, 2048), nn.GELU()) for _ in range(24)]
    model = nn.Sequential(*blocks, nn.Linear(2048, 1024)).bfloat16()
    features = torch.randn(12288, 2048, dtype=torch.bfloat16)
    labels = torch.randint(1024, (12288,))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)

timer = StepTimer(args, torch.cuda.synchronize)
while timer.running():
    nn.functional.cross_entropy(model(features), labels).backward()
    optimizer.step()
    optimizer.zero_grad()
    if not args.fixed:
        torch.cuda.empty_cache()  # fault
