"""Trains ResNet-50 in mixed precision, uploads from pinned memory and logs now and then."""

import torch
from step_timer import StepTimer, parse_arguments
from torchvision import models

args = parse_arguments()
with torch.device("cuda"):
    model = models.resnet50().to(memory_format=torch.channels_last)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
photos = torch.randint(256, (256, 224, 224, 3), dtype=torch.uint8).pin_memory()
labels = torch.randint(1000, (256,)).pin_memory()

step = 0
timer = StepTimer(args, torch.cuda.synchronize)
while timer.running():
    images = photos.cuda(non_blocking=True).permute(0, 3, 1, 2) / 255
    with torch.autocast("cuda", torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images), labels.cuda(non_blocking=True))
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    step += 1
    if step % 10 == 0:
        print(f"step {step}: loss {loss.item():.3f}")
