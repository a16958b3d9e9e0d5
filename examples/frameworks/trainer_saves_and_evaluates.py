"""Saves BERT every five steps, and evaluates it every ten. --fixed mends only the saves."""

import tempfile

from step_timer import parse_arguments
from trainer_parts import Stopwatch, bert, reviews, tuned
from transformers import Trainer, TrainingArguments

args = parse_arguments(has_tiny_size=True)
with tempfile.TemporaryDirectory() as folder:
    settings = TrainingArguments(
        **tuned(args, folder),
        save_steps=250 if args.fixed else 5,  # fault: save_steps
        eval_strategy="steps",
        eval_steps=10,
    )
    Trainer(
        bert(args),
        settings,
        train_dataset=reviews(32768),
        eval_dataset=reviews(args.size(10240, 4)),
        callbacks=[Stopwatch(args, max(30, settings.save_steps))],
    ).train()
