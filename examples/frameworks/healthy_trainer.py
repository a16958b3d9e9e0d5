"""Fine-tunes BERT in bfloat16, accumulating two large micro-batches in each step."""

import tempfile

from step_timer import parse_arguments
from trainer_parts import Stopwatch, bert, reviews, tuned
from transformers import Trainer, TrainingArguments

args = parse_arguments(has_tiny_size=True)
with tempfile.TemporaryDirectory() as folder:
    settings = TrainingArguments(
        **tuned(args, folder),
        gradient_accumulation_steps=2,
        logging_steps=20,
    )
    Trainer(bert(args), settings, train_dataset=reviews(32768), callbacks=[Stopwatch(args)]).train()
