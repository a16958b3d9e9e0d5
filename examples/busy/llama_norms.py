"""Trains a narrow Llama, whose norms, rotary embedding and SwiGLU run op by op."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import LlamaConfig, LlamaForCausalLM

args = parse_arguments(has_tiny_size=True)
width = args.size(768, 32)
config = LlamaConfig(
    vocab_size=args.size(8192, 64),
    hidden_size=width,
    intermediate_size=4 * width,
    num_hidden_layers=args.size(8, 1),
    num_attention_heads=args.size(12, 2),
    use_cache=False,
)
with torch.device(args.device):
    model = LlamaForCausalLM(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(32, 1), args.size(1024, 8)))
for layer in model.model.layers if args.fixed else []:
    layer.compile(backend="aot_eager" if args.tiny else "inductor")
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=tokens).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
