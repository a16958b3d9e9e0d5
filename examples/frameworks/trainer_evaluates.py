"""Fine-tunes BERT, and evaluates it on 4,096 texts every ten steps."""

import tempfile

from step_timer import parse_arguments
from trainer_parts import Stopwatch, bert, reviews, tuned
from transformers import Trainer, TrainingArguments

args = parse_arguments(has_tiny_size=True)
with tempfile.TemporaryDirectory() as folder:
    settings = TrainingArguments(
        **tuned(args, folder),
        eval_strategy="steps",
        eval_steps=100 if args.fixed else 10,  # fault: eval_steps
    )
    Trainer(
        bert(args),
        settings,
        train_dataset=reviews(32768),
        eval_dataset=reviews(args.size(4096, 4)),
        callbacks=[Stopwatch(args, max(50, settings.eval_steps))],
    ).train()
