"""Tunes a Llama with LoRA, accumulating eight micro-batches of one short text in each step."""

import tempfile

import torch
from peft import LoraConfig, get_peft_model
from step_timer import parse_arguments
from trainer_parts import Stopwatch, tuned
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

args = parse_arguments(has_tiny_size=True)
width = args.size(2048, 32)
config = LlamaConfig(
    vocab_size=args.size(32000, 64),
    hidden_size=width,
    intermediate_size=4 * width,
    num_hidden_layers=args.size(8, 1),
    num_attention_heads=16,
)
with torch.device(args.device):
    model = get_peft_model(LlamaForCausalLM(config).bfloat16(), LoraConfig(task_type="CAUSAL_LM"))
tokens = torch.randint(config.vocab_size, (8192, args.size(256, 8)))
texts = torch.utils.data.StackDataset(input_ids=tokens, labels=tokens)

batch = 8 if args.fixed else 1
with tempfile.TemporaryDirectory() as folder:
    settings = TrainingArguments(
        **tuned(args, folder) | {"per_device_train_batch_size": batch},
        gradient_accumulation_steps=8 // batch,  # fault: per_device_train_batch_size
    )
    Trainer(model, settings, train_dataset=texts, callbacks=[Stopwatch(args)]).train()
