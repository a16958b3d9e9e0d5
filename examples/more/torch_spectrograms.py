"""Trains a keyword spotter, with two workers to compute all of its spectrograms."""

from typing import Any

import numpy as np
import torch
from step_timer import StepTimer, parse_arguments
from torch import nn
from torch.utils.data import DataLoader, Dataset

BATCH, WIDTH, DEPTH = 64, 1024, 6
FRAMES, HOP, WINDOW, BANDS, KEYWORDS = 256, 48, 256, 128, 32
TAPER = np.hanning(WINDOW)


class NoisyClips(Dataset):
    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        keyword = index % KEYWORDS
        ticks = np.arange(HOP * (FRAMES - 1) + WINDOW)
        noise = np.random.default_rng(index).normal(size=len(ticks))
        wave = np.sin(0.02 * (keyword + 1) * ticks) + noise
        spectrum = np.empty((FRAMES, BANDS), np.float32)
        for first in range(0, FRAMES, 8):
            frames = wave[HOP * np.arange(first, first + 8)[:, None] + np.arange(WINDOW)]
            spectrum[first : first + 8] = np.abs(np.fft.rfft(frames * TAPER)[:, :BANDS])
        return torch.from_numpy(np.log1p(spectrum)).bfloat16(), keyword


class KeywordSpotter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(BANDS, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 8, 4 * WIDTH, dropout=0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, DEPTH)
        self.head = nn.Linear(WIDTH, KEYWORDS)

    def forward(self, spectrograms: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(self.project(spectrograms)).mean(dim=1))


def train_step(model: nn.Module, optimizer: Any, batch: list[torch.Tensor]) -> torch.Tensor:
    spectrograms, keywords = (tensor.cuda(non_blocking=True) for tensor in batch)
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(spectrograms), keywords)
    loss.backward()
    optimizer.step()
    return loss


def main() -> None:
    args = parse_arguments()
    loader = DataLoader(NoisyClips(), BATCH, num_workers=12 if args.fixed else 2, pin_memory=True)
    with torch.device("cuda"):
        model = KeywordSpotter().bfloat16()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    timer = StepTimer(args, torch.cuda.synchronize)
    for step, batch in enumerate(loader):  # fault
        loss = train_step(model, optimizer, batch)
        if step % 25 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
        if not timer.running():
            break


if __name__ == "__main__":
    main()
