"""Trains a vision transformer in plain float32."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from torchvision import models

args = parse_arguments(has_tiny_size=True)
side = args.size(224, 32)
width = args.size(768, 12)
with torch.device(args.device):
    model = models.VisionTransformer(side, 16, args.size(6, 1), 12, width, 4 * width)
    images = torch.randn(args.size(128, 2), 3, side, side)
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    with torch.autocast(args.device, torch.bfloat16, enabled=args.fixed):
        loss = model(images).float().square().mean()  # fault
    loss.backward()  # fault
    optimizer.step()
    optimizer.zero_grad()
