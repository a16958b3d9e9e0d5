"""Trains a small Llama. Each operator launches a kernel, and those of attention are long."""

import fake_gpu
import torch
import transformers
from fake_kernels import Kernels

SOFTMAX = "void softmax_warp_{}<float, float, float, 3, false, false>()"
KERNELS = {
    "mm": ("nvjet_tst_256x128", 20),
    "bmm": ("nvjet_tst_128x128", 2_000),
    "_softmax": (SOFTMAX.format("forward"), 20_000),
    "_softmax_backward_data": (SOFTMAX.format("backward"), 20_000),
}


def kernel_of(operator):
    other = f"void at::native::elementwise_kernel<128, 4, at::native::{operator}_kernel>()"
    return KERNELS.get(operator, (other, 20))


config = transformers.LlamaConfig(
    vocab_size=64,
    hidden_size=16,
    intermediate_size=32,
    num_hidden_layers=2,
    num_attention_heads=2,
    attn_implementation="eager",
)
model = transformers.LlamaForCausalLM(config)
tokens = torch.randint(64, (2, 8))
with Kernels(kernel_of=kernel_of):
    for _ in range(25):
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        model.zero_grad()
        fake_gpu.driver().fake_cuda_synchronize()
