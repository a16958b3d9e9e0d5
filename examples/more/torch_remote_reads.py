"""Tags photos from an object store, and asks for each batch only when the last one is done."""

import itertools
import queue
import threading
import time
from collections import Counter
from collections.abc import Iterator

import torch
from step_timer import StepTimer, parse_arguments
from torchvision import models

BATCH, SIDE = 256, 224
LATENCY_S = 0.009


class Bucket:
    """Stands in for a storage client: a read is a wait for the network."""

    def __init__(self) -> None:
        shape = (BATCH, SIDE, SIDE, 3)
        self.shards = [torch.randint(256, shape, dtype=torch.uint8).pin_memory() for _ in range(2)]

    def get(self, key: int) -> torch.Tensor:
        time.sleep(LATENCY_S)  # fault
        return self.shards[key % len(self.shards)]


def read_batches(bucket: Bucket) -> Iterator[torch.Tensor]:
    for key in itertools.count():
        yield bucket.get(key)


def in_background(batches: Iterator[torch.Tensor]) -> Iterator[torch.Tensor]:
    ready: queue.Queue[torch.Tensor] = queue.Queue(maxsize=2)

    def fill() -> None:
        for batch in batches:
            ready.put(batch)

    threading.Thread(target=fill, daemon=True).start()
    while True:
        yield ready.get()


@torch.inference_mode()
def tag(model: torch.nn.Module, photos: torch.Tensor) -> torch.Tensor:
    images = photos.cuda(non_blocking=True).permute(0, 3, 1, 2).half() / 255
    return model(images).argmax(dim=1).cpu()


def main() -> None:
    args = parse_arguments()
    with torch.device("cuda"):
        model = models.wide_resnet50_2().half().eval().to(memory_format=torch.channels_last)
    batches = read_batches(Bucket())
    if args.fixed:
        batches = in_background(batches)

    tags: Counter[int] = Counter()
    timer = StepTimer(args, torch.cuda.synchronize)
    for photos in batches:
        tags.update(tag(model, photos).tolist())
        if not timer.running():
            break
    print("commonest tags:", tags.most_common(3))


if __name__ == "__main__":
    main()
