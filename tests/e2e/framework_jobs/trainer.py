import sys

import fake_gpu
import torch
from transformers import Trainer, TrainingArguments, default_data_collator

fault = sys.argv[1]
length = 20_000 if fault == "collator" else 4


class Examples(torch.utils.data.Dataset):
    def __len__(self):
        return 10_000

    def __getitem__(self, index):
        return {"x": tokens}


class Model(fake_gpu.Model):
    def forward(self, x):
        return {"loss": super().forward(x)}


tokens = list(range(length))
arguments = TrainingArguments(
    "out",
    max_steps=60,
    per_device_train_batch_size=32,
    save_steps=10 if fault == "saves" else 1000,
    save_total_limit=1,
    eval_strategy="steps" if fault == "evaluations" else "no",
    eval_steps=15,
    dataloader_num_workers=0,
    disable_tqdm=True,
)
model = Model(frozen=30_000_000 if fault == "saves" else 1)
held_out = torch.utils.data.Subset(Examples(), range(120))
Trainer(model, arguments, default_data_collator, Examples(), held_out).train()
