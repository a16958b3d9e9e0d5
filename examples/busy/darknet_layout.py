"""Trains Darknet-53 under autocast in NCHW, which cuDNN converts around each convolution."""

import timm
import torch
from step_timer import parse_arguments
from torch_timer import torch_timer

args = parse_arguments(has_tiny_size=True)
side = args.size(256, 32)
layout = torch.channels_last if args.fixed else torch.contiguous_format
with torch.device(args.device):
    model = timm.create_model("darknet53").to(memory_format=layout)
    images = torch.randn(args.size(128, 2), 3, side, side).to(memory_format=layout)
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    with torch.autocast(args.device, torch.bfloat16, enabled=not args.tiny):
        loss = model(images).float().square().mean()  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
