"""Trains on cached embeddings, uploaded from ordinary host memory."""

import itertools

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn

args = parse_arguments()
with torch.device("cuda"):
    blocks = [nn.Sequential(nn.Linear(4096, 4096), nn.GELU()) for _ in range(3)]
    model = nn.Sequential(*blocks, nn.Linear(4096, 1024)).bfloat16()
    batches = [torch.randn(16384, 4096, dtype=torch.bfloat16).cpu() for _ in range(2)]
    labels = torch.randint(1024, (16384,))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
if args.fixed:
    batches = [batch.pin_memory() for batch in batches]

timer = StepTimer(args, torch.cuda.synchronize)
for batch in itertools.cycle(batches):
    features = batch.cuda(non_blocking=args.fixed)  # fault
    nn.functional.cross_entropy(model(features), labels).backward()
    optimizer.step()
    optimizer.zero_grad()
    if not timer.running():
        break
