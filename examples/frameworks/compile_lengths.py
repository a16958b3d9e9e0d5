"""Trains BERT with a compiled block, on batches whose length changes every 30 steps."""

import os
import tempfile

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from trainer_parts import bert

args = parse_arguments(has_tiny_size=True)
torch.backends.cuda.enable_cudnn_sdp(False)  # Its plan for each length would be a second fault.
# What an earlier run compiled would hide the fault.
cache = tempfile.TemporaryDirectory()
os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = cache.name
model = bert(args).bfloat16()
model.bert.encoder.layer[0].output.compile(
    dynamic=args.fixed, backend="aot_eager" if args.tiny else "inductor"
)
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
tokens = torch.randint(1024, (args.size(128, 2), 256), device=args.device)

step, timer = 0, torch_timer(args, 150)
while timer.running():
    batch = tokens[:, : 256 - 8 * (step // args.size(30, 6) % 8)]
    model(batch, labels=tokens[:, 0] % 2).loss.backward()  # fault
    optimizer.step()
    optimizer.zero_grad()
    step += 1
