"""Fine-tunes BERT on long documents, which are tokenised as they are asked for."""

import random
import string
import tempfile
from typing import Any

import torch
from step_timer import parse_arguments
from tokenizers import BertWordPieceTokenizer
from trainer_parts import LENGTH, Stopwatch, bert, tuned
from transformers import Trainer, TrainingArguments

args = parse_arguments(has_tiny_size=True)
words = ["".join(random.choices(string.ascii_lowercase, k=6)) for _ in range(400)]
documents = [" ".join(random.choices(words, k=500)) for _ in range(64)]
pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(set(words))]
tokenizer = BertWordPieceTokenizer({piece: i for i, piece in enumerate(pieces)})


class Documents(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return 100_000

    def __getitem__(self, index: int) -> dict[str, Any]:
        tokens = tokenizer.encode(documents[index % len(documents)]).ids
        return {"input_ids": torch.tensor(tokens[:LENGTH]), "labels": index % 2}


workers = args.size(7, 1) if args.fixed else 0
with tempfile.TemporaryDirectory() as folder:
    settings = TrainingArguments(
        **tuned(args, folder),
        dataloader_num_workers=workers,  # fault: dataloader_num_workers
    )
    Trainer(
        bert(args), settings, train_dataset=Documents(), callbacks=[Stopwatch(args, 48)]
    ).train()
