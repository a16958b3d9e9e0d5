"""Trains a ResNet-18 with MixUp in Lightning."""

import lightning as L
import torch
import torch.nn.functional as F
from step_timer import parse_arguments
from torch.utils.data import DataLoader, RandomSampler, TensorDataset
from torch_timer import torch_timer
from torchvision.models import resnet18
from torchvision.transforms import v2

CLASSES = 100
Batch = list[torch.Tensor]

args = parse_arguments(has_tiny_size=True)
timer = torch_timer(args)


class Classifier(L.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.net = resnet18(num_classes=CLASSES).to(memory_format=torch.channels_last)
        self.augment = v2.Compose(
            [
                v2.ToDtype(torch.float32, scale=True),
                v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
                v2.MixUp(alpha=0.2, num_classes=CLASSES),
            ]
        )

    def on_before_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:  # fault
        return batch if args.fixed else self.augment(*batch)  # fault

    def on_after_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        return self.augment(*batch) if args.fixed else batch

    def training_step(self, batch: Batch, batch_idx: int) -> torch.Tensor:
        images, targets = batch
        logits = self.net(images.contiguous(memory_format=torch.channels_last))
        return F.cross_entropy(logits, targets)

    def on_train_batch_end(self, outputs: object, batch: Batch, batch_idx: int) -> None:
        if not timer.running():
            self.trainer.should_stop = True

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), lr=1e-3, fused=True)


def main() -> None:
    count, side, batch_size = args.size(512, 16), args.size(160, 32), args.size(256, 4)
    images = torch.randint(256, (count, 3, side, side), dtype=torch.uint8)
    dataset = TensorDataset(images, torch.randint(CLASSES, (count,)))
    loader = DataLoader(
        dataset,
        batch_size=batch_size,
        sampler=RandomSampler(dataset, replacement=True, num_samples=batch_size * 10_000),
        num_workers=args.size(4, 1),
        pin_memory=not args.tiny,
        persistent_workers=True,
    )
    trainer = L.Trainer(
        accelerator=args.device,
        devices=1,
        precision="32-true" if args.tiny else "bf16-mixed",
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(Classifier(), loader)


if __name__ == "__main__":
    main()
