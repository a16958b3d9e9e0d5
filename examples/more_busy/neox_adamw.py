"""Trains a GPT-NeoX of 2.4 billion parameters on 1,024 tokens a step, with the default AdamW."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import GPTNeoXConfig, GPTNeoXForCausalLM

args = parse_arguments(has_tiny_size=True)
config = GPTNeoXConfig(
    vocab_size=args.size(50432, 64),
    hidden_size=args.size(5120, 16),
    intermediate_size=args.size(20480, 32),
    num_hidden_layers=args.size(6, 1),
    num_attention_heads=args.size(40, 2),
    use_cache=False,
)
with torch.device(args.device):
    model = GPTNeoXForCausalLM(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(2, 1), args.size(512, 8)))
options = {"fused": True} if args.fixed else {}
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, **options)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()  # fault
    optimizer.zero_grad()
