"""Trains BERT with Accelerate, while Python's collector searches a large index again and again."""

import gc

import torch
from accelerate import Accelerator
from step_timer import parse_arguments
from torch_timer import torch_timer
from trainer_parts import bert

args = parse_arguments(has_tiny_size=True)
accelerator = Accelerator(cpu=args.tiny, mixed_precision="no" if args.tiny else "bf16")
model = bert(args)
model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters(), fused=True))
tokens = torch.randint(1024, (args.size(128, 2), 256), device=args.device)

index = [{"id": i, "spans": [i]} for i in range(args.size(1_500_000, 100))]
step, timer = 0, torch_timer(args, 60)
while timer.running():
    accelerator.backward(model(tokens, labels=tokens[:, 0] % 2).loss)
    optimizer.step()
    optimizer.zero_grad()
    step += 1
    if step % (60 if args.fixed else 3) == 0:
        gc.collect()  # fault
