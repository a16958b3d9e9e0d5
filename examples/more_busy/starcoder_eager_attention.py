"""Trains a small StarCoder2 on 2,048 tokens, with every attention matrix written to memory."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import Starcoder2Config, Starcoder2ForCausalLM

args = parse_arguments(has_tiny_size=True)
config = Starcoder2Config(
    vocab_size=args.size(8192, 64),
    hidden_size=args.size(1024, 16),
    intermediate_size=args.size(4096, 32),
    num_hidden_layers=args.size(8, 1),
    num_attention_heads=args.size(16, 2),
    num_key_value_heads=args.size(16, 2),
    bos_token_id=0,
    eos_token_id=0,
    use_cache=False,
    attn_implementation="sdpa" if args.fixed else "eager",
)
with torch.device(args.device):
    model = Starcoder2ForCausalLM(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(4, 1), args.size(2048, 8)))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=tokens).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
