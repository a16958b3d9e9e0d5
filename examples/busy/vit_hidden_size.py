"""Trains a vision transformer whose hidden layers are 8/3 as wide as it is: 2,730."""

import timm
import torch
from step_timer import parse_arguments
from torch_timer import torch_timer

args = parse_arguments(has_tiny_size=True)
side = args.size(224, 32)
hidden = 2752 if args.fixed else 2730
size = {"img_size": side, "depth": args.size(8, 1), "mlp_ratio": hidden / 1024}
with torch.device(args.device):
    model = timm.create_model("vit_large_patch16_224", **size).bfloat16()
    images = torch.randn(args.size(128, 2), 3, side, side, dtype=torch.bfloat16)
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(images).float().square().mean()  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
