"""Trains a small Llama. Each operator launches a kernel, and a matrix product's is the longest."""

import fake_gpu
import torch
import transformers
from fake_kernels import Kernels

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
with Kernels():
    for _ in range(12):
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        model.zero_grad()
        fake_gpu.step("update")
