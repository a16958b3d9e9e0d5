"""Trains a ListNet ranker on result lists of varying length."""

from dataclasses import dataclass

import torch
from step_timer import parse_arguments
from torch import nn
from torch_timer import torch_timer
from torchvision.ops import MLP

args = parse_arguments(has_tiny_size=True)
FEATURES = 136
LONGEST = args.size(400, 8)


@dataclass
class Batch:
    features: torch.Tensor
    grades: torch.Tensor
    lengths: list[int]
    slots: torch.Tensor  # Each document's place in a (queries, LONGEST) grid.


def make_batch(queries: int) -> Batch:
    lengths = torch.randint(LONGEST // 4, LONGEST + 1, (queries,))
    slots = (torch.arange(LONGEST) < lengths[:, None]).flatten().nonzero()[:, 0]
    return Batch(
        features=torch.randn(len(slots), FEATURES, device=args.device),
        grades=torch.randint(5, (len(slots),), device=args.device).float(),
        lengths=lengths.tolist(),
        slots=slots.to(args.device),
    )


def listnet(scores: torch.Tensor, grades: torch.Tensor) -> torch.Tensor:
    return -(grades.softmax(-1) * scores.log_softmax(-1)).sum(-1)  # fault


def ragged_loss(scores: torch.Tensor, batch: Batch) -> torch.Tensor:
    lists = zip(scores.split(batch.lengths), batch.grades.split(batch.lengths), strict=True)
    return torch.stack([listnet(*one) for one in lists]).mean()  # fault


def padded_loss(scores: torch.Tensor, batch: Batch) -> torch.Tensor:
    def pad(values: torch.Tensor) -> torch.Tensor:
        grid = values.new_full((len(batch.lengths) * LONGEST,), -1e4)
        return grid.index_copy(0, batch.slots, values).view(-1, LONGEST)

    return listnet(pad(scores), pad(batch.grades)).mean()


def main() -> None:
    with torch.device(args.device):
        model = MLP(FEATURES, [args.size(2048, 16)] * 3 + [1], activation_layer=nn.SiLU)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    batches = [make_batch(args.size(384, 4)) for _ in range(3)]
    criterion = padded_loss if args.fixed else ragged_loss

    timer = torch_timer(args)
    step = 0
    while timer.running():
        batch = batches[step % len(batches)]
        with torch.autocast(args.device, torch.bfloat16, enabled=not args.tiny):
            scores = model(batch.features)
        loss = criterion(scores.float().squeeze(1), batch)  # fault
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        step += 1
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
