"""Trains a small ViT with Accelerate and keeps its weights in NumPy's format."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import ViTConfig, ViTForImageClassification

args = parse_arguments(has_tiny_size=True)
PERIOD = args.size(40, 2)


def publish(model: torch.nn.Module, path: Path) -> None:
    arrays = {name: value.cpu().numpy() for name, value in model.state_dict().items()}
    write = np.savez if args.fixed else np.savez_compressed  # fault
    write(path, **arrays)  # fault


def main(run_dir: Path) -> None:
    accelerator = Accelerator(cpu=args.tiny, mixed_precision="no" if args.tiny else "bf16")
    side, batch_size = args.size(112, 16), args.size(384, 4)
    config = ViTConfig(
        image_size=side,
        patch_size=8,
        hidden_size=args.size(384, 24),
        intermediate_size=args.size(1024, 48),
        num_hidden_layers=args.size(4, 1),
        num_attention_heads=6,
        num_labels=10,
    )
    with torch.device(args.device):
        model = ViTForImageClassification(config)
        images = torch.randn(8 * batch_size, 3, side, side)
        labels = torch.randint(config.num_labels, (len(images),))
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-4, fused=True)
    model, optimizer = accelerator.prepare(model, optimizer)

    timer = torch_timer(args, steps=2 * PERIOD)
    step = 0
    while timer.running():
        rows = torch.randint(len(images), (batch_size,), device=args.device)
        accelerator.backward(model(pixel_values=images[rows], labels=labels[rows]).loss)
        optimizer.step()
        optimizer.zero_grad()
        step += 1
        if step % PERIOD == 0:
            publish(accelerator.unwrap_model(model), run_dir / f"step_{step}.npz")  # fault


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
