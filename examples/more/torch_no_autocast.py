"""Trains ConvNeXt with PyTorch's defaults, which leave its linear layers in float32."""

from typing import Any

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn
from torchvision import models

BATCH, SIDE, CLASSES = 128, 224, 200


def train_step(model: nn.Module, optimizer: Any, batch: Any, mixed: bool) -> torch.Tensor:
    images, labels = batch
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
        loss = nn.functional.cross_entropy(model(images), labels, label_smoothing=0.1)  # fault
    loss.backward()  # fault
    optimizer.step()
    return loss


def main() -> None:
    args = parse_arguments()
    with torch.device("cuda"):
        model = models.convnext_tiny(num_classes=CLASSES).to(memory_format=torch.channels_last)
        images = torch.randn(BATCH, 3, SIDE, SIDE).to(memory_format=torch.channels_last)
        labels = torch.randint(CLASSES, (BATCH,))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=10_000)

    timer = StepTimer(args, torch.cuda.synchronize)
    while timer.running():
        loss = train_step(model, optimizer, (images, labels), mixed=args.fixed)
        if schedule.last_epoch % 20 == 0:
            print(f"step {schedule.last_epoch}: loss {loss.item():.3f}")
        schedule.step()


if __name__ == "__main__":
    main()
