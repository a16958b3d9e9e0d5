"""Trains RegNetX-16GF in bfloat16 on NCHW images."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import RegNetConfig, RegNetForImageClassification

args = parse_arguments(has_tiny_size=True)
config = RegNetConfig(
    layer_type="x",
    depths=[1, 1] if args.tiny else [2, 6, 13, 1],
    hidden_sizes=[8, 16] if args.tiny else [256, 512, 896, 2048],
    groups_width=args.size(128, 8),
    num_labels=1000,
)
layout = torch.channels_last if args.fixed else torch.contiguous_format
batch, side = args.size(96, 2), args.size(224, 32)
with torch.device(args.device):
    model = RegNetForImageClassification(config).to(memory_format=layout)
    images = torch.randn(batch, 3, side, side, dtype=torch.bfloat16).to(memory_format=layout)
    labels = torch.randint(config.num_labels, (batch,))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    with torch.autocast(args.device, torch.bfloat16):
        loss = model(images, labels=labels).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
