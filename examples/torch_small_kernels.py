"""Runs a deep, narrow policy network, whose kernels end sooner than Python can launch them."""

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn

args = parse_arguments()
torch.set_grad_enabled(False)
with torch.device("cuda"):
    blocks = [nn.Sequential(nn.Linear(512, 512), nn.LayerNorm(512), nn.SiLU()) for _ in range(32)]
    policy = nn.Sequential(nn.Linear(128, 512), *blocks, nn.Linear(512, 16), nn.Tanh()).bfloat16()
    observations = torch.randn(2048, 128, dtype=torch.bfloat16)

if args.fixed:
    policy(observations)  # Libraries must set themselves up before the capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        actions = policy(observations)

timer = StepTimer(args, torch.cuda.synchronize)
while timer.running():
    observations.normal_()
    if args.fixed:
        graph.replay()
    else:
        actions = policy(observations)  # fault
