"""Trains GPT-2 with its vocabulary of 50,257, an odd number."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import GPT2Config, GPT2LMHeadModel

args = parse_arguments(has_tiny_size=True)
config = GPT2Config(
    vocab_size=50304 if args.fixed else 50257,
    n_embd=args.size(768, 12),
    n_layer=args.size(6, 1),
    use_cache=False,
    activation_function="gelu_pytorch_tanh",
)
with torch.device(args.device):
    model = GPT2LMHeadModel(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(16, 1), args.size(1024, 8)))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=tokens).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
