"""Trains a probe on video features, whose pinned uploads take turns with the computation."""

import itertools
from collections.abc import Iterator

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn

BATCH, FEATURES, WIDTH, ACTIONS = 16384, 12288, 4096, 400


def upload(batches: Iterator[torch.Tensor]) -> Iterator[torch.Tensor]:
    for batch in batches:
        yield batch.cuda(non_blocking=True)  # fault


def upload_ahead(batches: Iterator[torch.Tensor]) -> Iterator[torch.Tensor]:
    """Fills one buffer on a second stream while the caller computes on the other."""
    compute, copy = torch.cuda.current_stream(), torch.cuda.Stream()
    current, spare = next(batches).cuda(), next(batches).cuda()
    for batch in batches:
        copy.wait_stream(compute)
        with torch.cuda.stream(copy):
            spare.copy_(batch, non_blocking=True)
        yield current
        compute.wait_stream(copy)
        current, spare = spare, current


def build_probe() -> nn.Module:
    layers = [nn.Linear(FEATURES, WIDTH), nn.ReLU()]
    for _ in range(3):
        layers += [nn.Linear(WIDTH, WIDTH), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(WIDTH, ACTIONS)).bfloat16()


def main() -> None:
    args = parse_arguments()
    with torch.device("cuda"):
        probe = build_probe()
        features = torch.randn(BATCH, FEATURES, dtype=torch.bfloat16)
        actions = torch.randint(ACTIONS, (BATCH,))
    cache = itertools.repeat(features.cpu().pin_memory())
    optimizer = torch.optim.Adam(probe.parameters(), lr=1e-4, fused=True)

    timer = StepTimer(args, torch.cuda.synchronize)
    for step, features in enumerate((upload_ahead if args.fixed else upload)(cache)):
        loss = nn.functional.cross_entropy(probe(features), actions)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 25 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
        if not timer.running():
            break


if __name__ == "__main__":
    main()
