"""Trains a small Gemma, whose float32 RMSNorm, rotary embedding and gate are many kernels each."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import GemmaConfig, GemmaForCausalLM

args = parse_arguments(has_tiny_size=True)
config = GemmaConfig(
    vocab_size=args.size(8192, 64),
    hidden_size=args.size(1024, 16),
    intermediate_size=args.size(4096, 32),
    num_hidden_layers=args.size(10, 1),
    num_attention_heads=args.size(8, 2),
    num_key_value_heads=args.size(8, 2),
    head_dim=args.size(128, 8),
    use_cache=False,
)
with torch.device(args.device):
    model = GemmaForCausalLM(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(40, 1), args.size(512, 8)))
for layer in model.model.layers if args.fixed else []:
    layer.compile(backend="aot_eager" if args.tiny else "inductor")
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=tokens).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
