"""Trains Whisper's encoder to classify audio, with every attention matrix written to memory."""

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import WhisperConfig, WhisperForAudioClassification

args = parse_arguments(has_tiny_size=True)
config = WhisperConfig(
    d_model=args.size(768, 16),
    encoder_ffn_dim=args.size(3072, 32),
    encoder_layers=args.size(12, 1),
    encoder_attention_heads=args.size(12, 2),
    max_source_positions=args.size(1536, 8),
    num_labels=64,
    attn_implementation="sdpa" if args.fixed else "eager",
)
batch, frames = args.size(12, 1), 2 * config.max_source_positions
with torch.device(args.device):
    model = WhisperForAudioClassification(config).bfloat16()
    spectrograms = torch.randn(batch, config.num_mel_bins, frames, dtype=torch.bfloat16)
    labels = torch.randint(config.num_labels, (batch,))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

timer = torch_timer(args)
while timer.running():
    loss = model(spectrograms, labels=labels).loss  # fault
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
