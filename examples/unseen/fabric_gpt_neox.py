"""Pretrains a small GPT-NeoX from a token file with Lightning Fabric."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from lightning.fabric import Fabric
from lightning.fabric.loggers import CSVLogger
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import GPTNeoXConfig, GPTNeoXForCausalLM

args = parse_arguments(has_tiny_size=True)
CONTEXT = args.size(1024, 16)
LOG_EVERY = args.size(20, 2)


def sample(tokens: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
    starts = rng.integers(len(tokens) - CONTEXT, size=args.size(16, 2))
    batch = torch.from_numpy(np.stack([tokens[i : i + CONTEXT] for i in starts]).astype(np.int64))
    return batch if args.tiny else batch.pin_memory().to(args.device, non_blocking=True)


def main(run_dir: Path) -> None:
    fabric = Fabric(
        accelerator=args.device,
        devices=1,
        precision="32-true" if args.tiny else "bf16-mixed",
        loggers=CSVLogger(run_dir),
    )
    config = GPTNeoXConfig(
        vocab_size=args.size(8192, 128),
        hidden_size=args.size(1536, 32),
        intermediate_size=args.size(6144, 64),
        num_hidden_layers=args.size(5, 1),
        num_attention_heads=args.size(12, 2),
        use_cache=False,
    )
    rng = np.random.default_rng(0)
    rng.integers(config.vocab_size, size=2_000_000, dtype=np.uint16).tofile(run_dir / "train.bin")
    tokens = np.memmap(run_dir / "train.bin", dtype=np.uint16, mode="r")

    with fabric.init_module():
        model = GPTNeoXForCausalLM(config)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    model, optimizer = fabric.setup(model, optimizer)

    timer = torch_timer(args, steps=2 * LOG_EVERY)
    step = 0
    while timer.running():
        batch = sample(tokens, rng)
        loss = model(input_ids=batch, labels=batch).loss
        fabric.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        step += 1
        if step % LOG_EVERY == 0:
            fabric.log("loss", loss.item(), step=step)
    fabric.logger.finalize("success")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
