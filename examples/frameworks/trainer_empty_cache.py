"""Fine-tunes BERT, and gives the allocator's cache back in every step."""

import tempfile

from step_timer import parse_arguments
from trainer_parts import Stopwatch, bert, reviews, tuned
from transformers import Trainer, TrainingArguments

args = parse_arguments(has_tiny_size=True)
with tempfile.TemporaryDirectory() as folder:
    settings = TrainingArguments(
        **tuned(args, folder),
        torch_empty_cache_steps=None if args.fixed else 1,  # fault: torch_empty_cache_steps
    )
    Trainer(bert(args), settings, train_dataset=reviews(32768), callbacks=[Stopwatch(args)]).train()
