"""Trains DistilRoBERTa to predict tokens, from its own vocabulary of 50,265."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import RobertaConfig, RobertaForMaskedLM

args = parse_arguments(has_tiny_size=True)
config = RobertaConfig(
    vocab_size=args.size(50304, 64) if args.fixed else args.size(50265, 57),
    hidden_size=args.size(768, 16),
    intermediate_size=args.size(3072, 32),
    num_hidden_layers=args.size(6, 1),
    num_attention_heads=args.size(12, 2),
    max_position_embeddings=514,
    use_cache=False,
)
with torch.device(args.device):
    model = RobertaForMaskedLM(config).bfloat16()
    tokens = torch.randint(args.size(50265, 57), (args.size(48, 1), args.size(512, 8)))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=tokens).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
