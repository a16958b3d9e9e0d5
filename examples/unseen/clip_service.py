"""Serves CLIP embeddings of video frames to a client that sends a clip now and then."""

import queue
import random
import threading
from concurrent.futures import Future
from typing import Any

import torch
import torch.nn.functional as F
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import CLIPVisionConfig, CLIPVisionModelWithProjection

args = parse_arguments(has_tiny_size=True)
SIDE = args.size(224, 32)


def client(requests: queue.Queue[Any], closed: threading.Event) -> None:
    rng = random.Random(0)
    frames = torch.randint(256, (args.size(96, 2), 3, SIDE, SIDE), dtype=torch.uint8)
    if not args.tiny:
        frames = frames.pin_memory()
    while not closed.wait(rng.uniform(0.04, 0.14)):
        requests.put((frames, Future()))


@torch.inference_mode()
def embed(model: CLIPVisionModelWithProjection, frames: torch.Tensor) -> torch.Tensor:
    pixels = frames.to(args.device, non_blocking=True).to(model.dtype) / 127.5 - 1
    return F.normalize(model(pixel_values=pixels).image_embeds.float(), dim=-1).cpu()


def main() -> None:
    config = CLIPVisionConfig(
        image_size=SIDE,
        patch_size=16,
        hidden_size=args.size(768, 24),
        intermediate_size=args.size(3072, 48),
        num_hidden_layers=args.size(12, 1),
    )
    with torch.device(args.device):
        model = CLIPVisionModelWithProjection(config).to(torch.bfloat16).eval()
    embed(model, torch.zeros(args.size(96, 2), 3, SIDE, SIDE, dtype=torch.uint8))  # Warm up.

    requests: queue.Queue[Any] = queue.Queue()
    closed = threading.Event()
    sender = threading.Thread(target=client, args=(requests, closed), daemon=True)
    sender.start()
    timer = torch_timer(args)
    while timer.running():
        frames, reply = requests.get()
        reply.set_result(embed(model, frames))
    closed.set()
    sender.join()


if __name__ == "__main__":
    main()
