"""Trains DistilGPT-2 with Hugging Face's Trainer and its defaults, on random tokens."""

import tempfile

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

config = GPT2Config(n_layer=6, vocab_size=50257)
model = GPT2LMHeadModel(config)
tokens = torch.randint(50257, (1280, 512))
texts = torch.utils.data.StackDataset(input_ids=tokens, labels=tokens)

settings = TrainingArguments(
    output_dir=tempfile.gettempdir(),
    per_device_train_batch_size=32,
    num_train_epochs=1,
    save_strategy="no",
    report_to=[],
)
result = Trainer(model, settings, train_dataset=texts).train()
print(result.metrics["train_steps_per_second"], "steps a second")
