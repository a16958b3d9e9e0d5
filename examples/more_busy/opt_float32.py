"""Trains four layers of OPT-1.3B in float32, with TF32 off as it is by default."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import OPTConfig, OPTForCausalLM

args = parse_arguments(has_tiny_size=True)
config = OPTConfig(
    vocab_size=args.size(8192, 64),
    hidden_size=args.size(2048, 16),
    ffn_dim=args.size(8192, 32),
    num_hidden_layers=args.size(4, 1),
    num_attention_heads=args.size(32, 2),
    use_cache=False,
)
with torch.device(args.device):
    model = OPTForCausalLM(config)
    tokens = torch.randint(config.vocab_size, (args.size(6, 1), args.size(512, 8)))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    with torch.autocast(args.device, torch.bfloat16, enabled=args.fixed):
        loss = model(tokens, labels=tokens).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
