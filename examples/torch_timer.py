"""The stopwatch for a PyTorch job that may run on the CPU."""

from __future__ import annotations

import torch
from step_timer import Arguments, StepTimer


def torch_timer(args: Arguments, steps: int | None = None, prefetches: bool = False) -> StepTimer:
    synchronize = torch.cpu.synchronize if args.tiny else torch.cuda.synchronize
    return StepTimer(args, synchronize, steps, prefetches)
