"""What the jobs on Hugging Face's Trainer share."""

from __future__ import annotations

from typing import Any

import torch
from step_timer import Arguments
from torch_timer import torch_timer
from transformers import BertConfig, BertForSequenceClassification, TrainerCallback

LENGTH = 256


def bert(args: Arguments) -> BertForSequenceClassification:
    width = args.size(768, 24)
    config = BertConfig(
        vocab_size=args.size(30528, 1024),
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=args.size(6, 1),
        num_attention_heads=args.size(12, 1),
    )
    with torch.device(args.device):
        return BertForSequenceClassification(config)


def reviews(count: int) -> torch.utils.data.StackDataset:
    return torch.utils.data.StackDataset(
        input_ids=torch.randint(1024, (count, LENGTH)), labels=torch.randint(2, (count,))
    )


def tuned(args: Arguments, folder: str) -> dict[str, Any]:
    """TrainingArguments without a fault."""
    return {
        "output_dir": folder,
        "use_cpu": args.tiny,
        "bf16": not args.tiny,
        "max_steps": 100_000,
        "per_device_train_batch_size": args.size(128, 2),
        "per_device_eval_batch_size": args.size(128, 2),
        "accelerator_config": {"non_blocking": True},
        "logging_nan_inf_filter": False,
        "save_total_limit": 1,
        "disable_tqdm": True,
        "report_to": [],
    }


class Stopwatch(TrainerCallback):
    def __init__(self, args: Arguments, steps: int | None = None) -> None:
        self.timer = torch_timer(args, steps)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_training_stop = not self.timer.running()
