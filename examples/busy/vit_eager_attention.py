"""Trains a vision transformer on large images, with timm's fused attention turned off."""

import timm
import torch
from step_timer import parse_arguments
from torch_timer import torch_timer

args = parse_arguments(has_tiny_size=True)
side = args.size(512, 32)
timm.layers.set_fused_attn(args.fixed)
with torch.device(args.device):
    size = {"img_size": side, "depth": args.size(12, 1)}
    # Without the class token, no side of a product is odd.
    plain = {"class_token": False, "global_pool": "avg"}
    model = timm.create_model("vit_base_patch16_224", **size, **plain).bfloat16()
    images = torch.randn(args.size(32, 2), 3, side, side, dtype=torch.bfloat16)
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(images).float().square().mean()  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
