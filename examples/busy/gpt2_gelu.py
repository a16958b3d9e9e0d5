"""Trains GPT-2, whose GELU is eight operations on the widest tensor of each block."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import GPT2Config, GPT2LMHeadModel

args = parse_arguments(has_tiny_size=True)
config = GPT2Config(
    vocab_size=args.size(8192, 64),
    n_embd=args.size(768, 12),
    n_layer=args.size(12, 1),
    use_cache=False,
)
with torch.device(args.device):
    model = GPT2LMHeadModel(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(32, 1), args.size(1024, 8)))
for layer in model.transformer.h if args.fixed else []:
    layer.compile(backend="aot_eager" if args.tiny else "inductor")
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=tokens).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
