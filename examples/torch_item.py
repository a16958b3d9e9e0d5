"""Evaluates a classifier, and fetches its predictions from the GPU one by one."""

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn

args = parse_arguments()
with torch.device("cuda"):
    blocks = [nn.Sequential(nn.Linear(8192, 8192), nn.GELU()) for _ in range(12)]
    model = nn.Sequential(*blocks, nn.Linear(8192, 1024)).bfloat16().eval()
    features = torch.randn(1024, 8192, dtype=torch.bfloat16)

predictions = []
timer = StepTimer(args, torch.cuda.synchronize)
with torch.inference_mode():
    while timer.running():
        classes = model(features).argmax(dim=1)
        if args.fixed:
            predictions.append(classes)
        else:
            predictions += [classes[i].item() for i in range(len(classes))]  # fault

if args.fixed:
    predictions = torch.cat(predictions).tolist()
print(len(predictions), "predictions")
