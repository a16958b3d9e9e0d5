"""Fine-tunes ALBERT, whose shared block spells out its GELU in elementwise operations."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import AlbertConfig, AlbertForSequenceClassification

args = parse_arguments(has_tiny_size=True)
config = AlbertConfig(
    vocab_size=args.size(30000, 64),
    hidden_size=args.size(768, 16),
    intermediate_size=args.size(3072, 32),
    num_hidden_layers=args.size(12, 1),
    num_attention_heads=args.size(12, 2),
    num_labels=64,
)
with torch.device(args.device):
    model = AlbertForSequenceClassification(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(128, 1), args.size(256, 8)))
    labels = torch.randint(config.num_labels, (len(tokens),))
for layer in model.albert.encoder.albert_layer_groups if args.fixed else []:
    layer.compile(backend="aot_eager" if args.tiny else "inductor")
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=labels).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
