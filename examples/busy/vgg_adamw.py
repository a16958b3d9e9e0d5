"""Trains VGG-11 on small batches, with the AdamW that PyTorch picks by default."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from torchvision import models

args = parse_arguments(has_tiny_size=True)
side = args.size(224, 32)
with torch.device(args.device):
    model = models.vgg11().to(memory_format=torch.channels_last)
    if args.tiny:
        model.classifier = torch.nn.Identity()
    images = torch.randn(args.size(24, 2), 3, side, side)
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=args.fixed or None)

timer = torch_timer(args)
while timer.running():
    with torch.autocast(args.device, torch.bfloat16, enabled=not args.tiny):
        loss = model(images).float().square().mean()
    loss.backward()
    optimizer.step()  # fault
    optimizer.zero_grad()
