"""Fine-tunes BERT, and saves it with its optimizer every ten steps."""

import tempfile

from step_timer import parse_arguments
from trainer_parts import Stopwatch, bert, reviews, tuned
from transformers import Trainer, TrainingArguments

args = parse_arguments(has_tiny_size=True)
with tempfile.TemporaryDirectory() as folder:
    settings = TrainingArguments(
        **tuned(args, folder),
        save_steps=500 if args.fixed else 10,  # fault: save_steps
    )
    stopwatch = Stopwatch(args, max(50, settings.save_steps))
    Trainer(bert(args), settings, train_dataset=reviews(32768), callbacks=[stopwatch]).train()
