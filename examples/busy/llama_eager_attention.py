"""Trains a Llama on long texts, writing out every matrix of attention scores."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import LlamaConfig, LlamaForCausalLM

args = parse_arguments(has_tiny_size=True)
width = args.size(2048, 32)
config = LlamaConfig(
    vocab_size=args.size(8192, 64),
    hidden_size=width,
    intermediate_size=4 * width,
    num_hidden_layers=args.size(4, 1),
    num_attention_heads=16,
    use_cache=False,
    attn_implementation="sdpa" if args.fixed else "eager",
)
with torch.device(args.device):
    model = LlamaForCausalLM(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(4, 1), args.size(2048, 8)))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=tokens).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
