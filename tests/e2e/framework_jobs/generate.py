import fake_gpu
import torch
from transformers import LlamaConfig, LlamaForCausalLM

config = LlamaConfig(vocab_size=64, hidden_size=16, intermediate_size=16, num_attention_heads=2)
config.num_hidden_layers = 2
model = LlamaForCausalLM(config)
for name, module in model.named_modules():
    module.register_forward_pre_hook(lambda *_, name=name: fake_gpu.launch(name, 2))
model.generate(torch.ones(1, 4, dtype=torch.long), min_new_tokens=500, max_new_tokens=500)
