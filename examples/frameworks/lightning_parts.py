"""What the jobs on Lightning share."""

from __future__ import annotations

import io
from typing import Any

import lightning
import timm
import torch
from PIL import Image
from step_timer import Arguments
from torch.utils.data import DataLoader
from torch_timer import torch_timer
from torchvision.transforms import v2


class Classifier(lightning.LightningModule):
    def __init__(self, args: Arguments, prefetches: bool = False) -> None:
        super().__init__()
        size = {"depth": args.size(12, 1), "embed_dim": args.size(768, 12)}
        with torch.device(args.device):
            self.model = timm.create_model("vit_base_patch16_224", **size)
        self.timer = torch_timer(args, 60, prefetches)

    def training_step(self, images: torch.Tensor) -> torch.Tensor:
        self.trainer.should_stop = not self.timer.running()
        return self.validation_step(images)

    def validation_step(self, images: torch.Tensor) -> torch.Tensor:
        logits = self.model(images.to(self.dtype) / 255)
        return torch.nn.functional.cross_entropy(logits, images[:, 0, 0, 0].long())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 1e-4, fused=True)


def tuned(args: Arguments) -> dict[str, Any]:
    """The Trainer's arguments without a fault."""
    return {
        "accelerator": args.device,
        "devices": 1,
        "precision": "bf16-true",
        "max_epochs": 1,
        "num_sanity_val_steps": 0,
        "enable_checkpointing": False,
        "enable_model_summary": False,
        "enable_progress_bar": False,
    }


def decoded(args: Arguments, batches: int = 10_000) -> DataLoader:
    """Batches that are ready in pinned memory."""
    shape = (args.size(128, 2), 3, 224, 224)
    images = torch.randint(256, shape, dtype=torch.uint8, pin_memory=not args.tiny)
    return DataLoader([images] * batches, batch_size=None)


class Photos(torch.utils.data.Dataset):
    def __init__(self) -> None:
        file = io.BytesIO()
        Image.effect_noise((500, 375), 20).convert("RGB").save(file, "JPEG")
        self.jpeg = file.getvalue()
        self.augment = v2.Compose([v2.RandomResizedCrop(224), v2.PILToTensor()])

    def __len__(self) -> int:
        return 100_000

    def __getitem__(self, index: int) -> torch.Tensor:
        return self.augment(Image.open(io.BytesIO(self.jpeg)))


def photos(args: Arguments, workers: int) -> DataLoader:
    count = args.size(workers, 1)
    return DataLoader(Photos(), args.size(128, 2), num_workers=count, pin_memory=not args.tiny)
