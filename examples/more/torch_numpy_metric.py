"""Validates a segmentation model, and counts its confusion matrix in NumPy."""

from typing import Any

import numpy as np
import torch
from step_timer import StepTimer, parse_arguments
from torchvision.models.segmentation import fcn_resnet50

BATCH, SIDE, CLASSES = 16, 512, 21
PAIRS = CLASSES * CLASSES


def confusion_on_host(truth: torch.Tensor, predicted: torch.Tensor) -> Any:
    rows, columns = truth.numpy().ravel(), predicted.byte().cpu().numpy().ravel()
    return np.bincount(CLASSES * rows.astype(int) + columns, minlength=PAIRS)  # fault


def confusion_on_gpu(truth: torch.Tensor, predicted: torch.Tensor) -> Any:
    pairs = CLASSES * truth.cuda(non_blocking=True).long() + predicted
    return torch.bincount(pairs.flatten(), minlength=PAIRS).cpu().numpy()


def mean_iou(counts: Any) -> float:
    matrix = counts.reshape(CLASSES, CLASSES)
    union = matrix.sum(axis=0) + matrix.sum(axis=1) - matrix.diagonal()
    return float(np.mean(matrix.diagonal() / np.maximum(union, 1)))


@torch.inference_mode()
def main() -> None:
    args = parse_arguments()
    with torch.device("cuda"):
        model = fcn_resnet50(weights_backbone=None, num_classes=CLASSES)
    model = model.bfloat16().eval().to(memory_format=torch.channels_last)
    photos = torch.randint(256, (BATCH, SIDE, SIDE, 3), dtype=torch.uint8).pin_memory()
    masks = torch.randint(CLASSES, (BATCH, SIDE, SIDE), dtype=torch.uint8).pin_memory()
    confusion = confusion_on_gpu if args.fixed else confusion_on_host

    counts = np.zeros(PAIRS, np.int64)
    timer = StepTimer(args, torch.cuda.synchronize)
    while timer.running():
        images = photos.cuda(non_blocking=True).permute(0, 3, 1, 2).bfloat16() / 255
        counts += confusion(masks, model(images)["out"].argmax(dim=1))
    print(f"mean IoU: {mean_iou(counts):.3f}")


if __name__ == "__main__":
    main()
