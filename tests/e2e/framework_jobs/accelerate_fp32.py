import fake_gpu
import torch
from accelerate import Accelerator

accelerator = Accelerator(mixed_precision="no")
model = accelerator.prepare(fake_gpu.Model(kernel="ampere_sgemm_128x64_nn"))
for _ in range(100):
    accelerator.backward(model(torch.ones(1)) + torch.ones(1 << 22, requires_grad=True).sum())
