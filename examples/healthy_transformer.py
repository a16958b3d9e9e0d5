"""Trains a transformer in bfloat16 on large batches that are already on the GPU."""

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn

args = parse_arguments()
with torch.device("cuda"):
    layers = [nn.TransformerEncoderLayer(2048, 16, 8192, 0.0, batch_first=True) for _ in range(4)]
    model = nn.Sequential(nn.Embedding(8192, 2048), *layers, nn.Linear(2048, 8192)).bfloat16()
    tokens = torch.randint(8192, (32, 512))
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

timer = StepTimer(args, torch.cuda.synchronize)
while timer.running():
    masked = tokens * (torch.rand_like(tokens, dtype=torch.float32) > 0.15)
    nn.functional.cross_entropy(model(masked).flatten(0, 1), tokens.flatten()).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
