"""Classifies the frames of 64 cameras, 30 times a second."""

import time

import timm
import torch
from step_timer import parse_arguments
from torch_timer import torch_timer

args = parse_arguments(has_tiny_size=True)
torch.set_grad_enabled(False)
with torch.device(args.device):
    model = timm.create_model("vit_base_patch16_224", depth=args.size(12, 1)).bfloat16().eval()
shape = (args.size(64, 1), 3, 224, 224)
frames = torch.randint(256, shape, dtype=torch.uint8, pin_memory=not args.tiny)

timer = torch_timer(args, 90)
while timer.running():
    due = time.monotonic() + 1 / 30
    labels = model(frames.to(args.device, non_blocking=True).bfloat16() / 255).argmax(1).tolist()
    time.sleep(max(0, due - time.monotonic()))
