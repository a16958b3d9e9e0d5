"""Trains a StableLM whose gated MLP is 8/3 of the hidden size wide, rounded down to 5,461."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import StableLmConfig, StableLmForCausalLM

args = parse_arguments(has_tiny_size=True)
config = StableLmConfig(
    vocab_size=args.size(8192, 64),
    hidden_size=args.size(2048, 16),
    intermediate_size=args.size(5504, 64) if args.fixed else args.size(5461, 43),
    num_hidden_layers=args.size(6, 1),
    num_attention_heads=args.size(16, 2),
    num_key_value_heads=args.size(16, 2),
    use_cache=False,
)
with torch.device(args.device):
    model = StableLmForCausalLM(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(8, 1), args.size(1024, 8)))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=tokens).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
