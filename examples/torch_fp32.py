"""Computes embeddings in full float32, PyTorch's default, which leaves the tensor cores unused."""

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn

args = parse_arguments()
if args.fixed:
    torch.set_float32_matmul_precision("high")
with torch.device("cuda"):
    blocks = [nn.Sequential(nn.Linear(4096, 4096), nn.GELU()) for _ in range(4)]
    encoder = nn.Sequential(*blocks, nn.Linear(4096, 768)).eval()
    features = torch.randn(8192, 4096)

timer = StepTimer(args, torch.cuda.synchronize)
with torch.inference_mode():
    while timer.running():
        embeddings = encoder(features)  # fault
        embeddings = nn.functional.normalize(embeddings)
