"""Trains Inception v3 in bfloat16 on NCHW images."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from torchvision.models import inception_v3

args = parse_arguments(has_tiny_size=True)
layout = torch.channels_last if args.fixed else torch.contiguous_format
batch, side = args.size(192, 2), args.size(299, 75)
with torch.device(args.device):
    model = inception_v3(aux_logits=False, init_weights=False).to(memory_format=layout)
    images = torch.randn(batch, 3, side, side, dtype=torch.bfloat16).to(memory_format=layout)
    labels = torch.randint(1000, (batch,))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    with torch.autocast(args.device, torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images), labels)  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
