"""Resumes training, and rewrites the run's whole history after every step."""

import json
import tempfile
import time

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn

args = parse_arguments()
with torch.device("cuda"):
    blocks = [nn.Sequential(nn.Linear(4096, 4096), nn.GELU()) for _ in range(6)]
    model = nn.Sequential(*blocks, nn.Linear(4096, 1024)).bfloat16()
    features = torch.randn(8192, 4096, dtype=torch.bfloat16)
    labels = torch.randint(1024, (8192,))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
history = [{"step": step, "lr": 1e-3, "time": time.time()} for step in range(6000)]

timer = StepTimer(args, torch.cuda.synchronize)
with tempfile.TemporaryFile("w") as log:
    while timer.running():
        nn.functional.cross_entropy(model(features), labels).backward()
        optimizer.step()
        optimizer.zero_grad()

        history.append({"step": len(history), "lr": 1e-3, "time": time.time()})
        if args.fixed:
            print(json.dumps(history[-1]), file=log)
        else:
            log.seek(0)
            json.dump(history, log, indent=2)  # fault
