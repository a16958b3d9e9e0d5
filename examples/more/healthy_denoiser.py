"""Trains a denoiser from a DataLoader that keeps up, and reads the loss every 20 steps."""

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn
from torch.utils.data import DataLoader, Dataset

BATCH, SIDE, CHANNELS, DEPTH = 128, 64, 256, 6


class Crops(Dataset):
    def __init__(self) -> None:
        self.photos = torch.randint(256, (64, 4 * SIDE, 4 * SIDE, 3), dtype=torch.uint8)

    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> torch.Tensor:
        top, left = torch.randint(3 * SIDE, (2,)).tolist()
        crop = self.photos[index % len(self.photos), top : top + SIDE, left : left + SIDE]
        return crop.flip(1) if index % 2 else crop


class Denoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, CHANNELS, 3, padding=1)
        self.body = nn.ModuleList(nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1) for _ in range(DEPTH))
        self.head = nn.Conv2d(CHANNELS, 3, 3, padding=1)

    def forward(self, noisy: torch.Tensor) -> torch.Tensor:
        hidden = self.stem(noisy)
        for convolution in self.body:
            hidden = hidden + convolution(nn.functional.silu(hidden))
        return noisy - self.head(hidden)


def main() -> None:
    args = parse_arguments()
    loader = DataLoader(Crops(), BATCH, num_workers=6, pin_memory=True)
    with torch.device("cuda"):
        model = Denoiser().to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)

    timer = StepTimer(args, torch.cuda.synchronize)
    for step, crops in enumerate(loader):
        clean = crops.cuda(non_blocking=True).permute(0, 3, 1, 2) / 255
        with torch.autocast("cuda", torch.bfloat16):
            loss = nn.functional.l1_loss(model(clean + 0.1 * torch.randn_like(clean)), clean)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 20 == 0:
            print(f"step {step}: loss {loss.item():.4f}")
        if not timer.running():
            break


if __name__ == "__main__":
    main()
