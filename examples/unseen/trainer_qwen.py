"""Trains a small Qwen2 on packed sequences with the Hugging Face Trainer."""

import tempfile

import torch
from accelerate.utils.memory import clear_device_cache
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import (
    Qwen2Config,
    Qwen2ForCausalLM,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)

args = parse_arguments(has_tiny_size=True)
timer = torch_timer(args)


class Housekeeping(TrainerCallback):
    def on_step_end(self, *unused: object, **kwargs: object) -> None:
        clear_device_cache()  # fault


class Stopwatch(TrainerCallback):
    def on_step_end(
        self, _: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: object
    ) -> None:
        if not timer.running():
            control.should_training_stop = True


def main(output_dir: str) -> None:
    config = Qwen2Config(
        vocab_size=args.size(8192, 128),
        hidden_size=args.size(1024, 32),
        intermediate_size=args.size(2816, 64),
        num_hidden_layers=args.size(6, 1),
        num_attention_heads=args.size(8, 2),
        num_key_value_heads=args.size(8, 2),
        use_cache=False,
    )
    with torch.device(args.device):
        model = Qwen2ForCausalLM(config)
    tokens = torch.randint(config.vocab_size, (4096, args.size(1024, 16)))
    settings = TrainingArguments(
        output_dir=output_dir,
        per_device_train_batch_size=args.size(16, 2),
        max_steps=10_000,
        learning_rate=3e-4,
        optim="adamw_torch_fused",
        bf16=not args.tiny,
        use_cpu=args.tiny,
        logging_steps=100,
        logging_nan_inf_filter=False,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        accelerator_config={"non_blocking": True},
    )
    callbacks = [Stopwatch()]
    if not args.fixed:
        callbacks.append(Housekeeping())  # fault
    dataset = [{"input_ids": row, "labels": row} for row in tokens]
    Trainer(model=model, args=settings, train_dataset=dataset, callbacks=callbacks).train()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(directory)
