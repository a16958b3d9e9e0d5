"""Fine-tunes eight layers of XLM-RoBERTa XXL on eight short texts, with the default AdamW."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import XLMRobertaXLConfig, XLMRobertaXLForSequenceClassification

args = parse_arguments(has_tiny_size=True)
config = XLMRobertaXLConfig(
    vocab_size=args.size(250880, 64),
    hidden_size=args.size(4096, 16),
    intermediate_size=args.size(16384, 32),
    num_hidden_layers=args.size(8, 1),
    num_attention_heads=args.size(32, 2),
    num_labels=64,
    use_cache=False,
)
with torch.device(args.device):
    model = XLMRobertaXLForSequenceClassification(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (args.size(8, 1), args.size(128, 8)))
    labels = torch.randint(config.num_labels, (len(tokens),))
options = {"fused": True} if args.fixed else {}
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, **options)

timer = torch_timer(args)
while timer.running():
    loss = model(tokens, labels=labels).loss
    loss.backward()
    optimizer.step()  # fault
    optimizer.zero_grad()
