"""Trains a wide Llama on small batches, with the AdamW that PyTorch picks by default."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import LlamaConfig, LlamaForCausalLM

args = parse_arguments(has_tiny_size=True)
width = args.size(4096, 32)
config = LlamaConfig(
    vocab_size=args.size(8192, 64),
    hidden_size=width,
    intermediate_size=4 * width,
    num_hidden_layers=args.size(4, 1),
    num_attention_heads=args.size(32, 2),
    use_cache=False,
)
with torch.device(args.device):
    model = LlamaForCausalLM(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(2, 1), args.size(1024, 8)))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=args.fixed or None)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()  # fault
    optimizer.zero_grad()
