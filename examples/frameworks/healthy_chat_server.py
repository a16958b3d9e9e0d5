"""Answers prompts with a Llama, as requests come in. It keeps up, though it generates eagerly."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import LlamaConfig, LlamaForCausalLM

args = parse_arguments(has_tiny_size=True)
torch.backends.cuda.enable_cudnn_sdp(False)  # It would build a plan for every sequence length.
width = args.size(2048, 32)
config = LlamaConfig(
    hidden_size=width,
    intermediate_size=4 * width,
    num_hidden_layers=args.size(4, 1),
    num_attention_heads=16,
    eos_token_id=None,
    pad_token_id=0,
)
with torch.device(args.device):
    model = LlamaForCausalLM(config).bfloat16().eval()
    prompts = torch.randint(3, config.vocab_size, (args.size(8, 1), args.size(1024, 8)))


def answer() -> object:
    return model.generate(prompts, max_new_tokens=random.randint(12, 24)).tolist()


async def serve() -> None:
    timer = torch_timer(args, 20)
    with ThreadPoolExecutor(1) as pool:
        while timer.running():
            await asyncio.sleep(random.expovariate(5))  # Until the next request arrives.
            await asyncio.get_running_loop().run_in_executor(pool, answer)


asyncio.run(serve())
