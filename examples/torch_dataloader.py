"""Trains VGG-16 on a folder of JPEGs, which the training process itself decodes."""

import tempfile
from pathlib import Path

import torch
from PIL import Image
from step_timer import StepTimer, parse_arguments
from torch.utils.data import DataLoader, RandomSampler
from torchvision import datasets, models, transforms


def write_photos(folder: Path) -> None:
    for number in range(32):
        path = folder / f"class{number % 4}" / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        pixels = torch.randint(256, (24, 32, 3), dtype=torch.uint8)
        Image.fromarray(pixels.numpy()).resize((288, 224)).save(path)


def train(folder: Path) -> None:
    args = parse_arguments()
    augment = [transforms.RandomResizedCrop(224), transforms.PILToTensor()]
    photos = datasets.ImageFolder(folder, transforms.Compose(augment))
    loader = DataLoader(
        photos,
        batch_size=32,
        sampler=RandomSampler(photos, replacement=True, num_samples=10**9),
        num_workers=12 if args.fixed else 0,
        pin_memory=True,
    )
    with torch.device("cuda"):
        model = models.vgg16(num_classes=8).to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)

    timer = StepTimer(args, torch.cuda.synchronize)
    for images, labels in loader:  # fault
        images, labels = images.cuda(non_blocking=True), labels.cuda(non_blocking=True)
        images = images.to(memory_format=torch.channels_last) / 255
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if not timer.running():
            break


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_photos(Path(name))
        train(Path(name))
