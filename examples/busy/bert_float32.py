"""Trains BERT in plain float32."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import BertConfig, BertForSequenceClassification

args = parse_arguments(has_tiny_size=True)
config = BertConfig(hidden_size=args.size(768, 12), num_hidden_layers=args.size(6, 1))
with torch.device(args.device):
    model = BertForSequenceClassification(config)
    tokens = torch.randint(config.vocab_size, (args.size(64, 1), args.size(256, 8)))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    with torch.autocast(args.device, torch.bfloat16, enabled=args.fixed):
        loss = model(tokens, labels=tokens[:, 0] % 2).loss  # fault
    loss.backward()  # fault
    optimizer.step()
    optimizer.zero_grad()
