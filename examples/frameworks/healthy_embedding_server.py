"""Embeds batches of texts with BERT, as requests come in."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import torch
from step_timer import parse_arguments
from torch_timer import torch_timer
from trainer_parts import bert

args = parse_arguments(has_tiny_size=True)
model = bert(args).bert.bfloat16().eval()
request = torch.randint(1024, (args.size(128, 2), 256))


@torch.inference_mode()
def embed(tokens: torch.Tensor) -> torch.Tensor:
    return model(tokens.to(args.device)).pooler_output.cpu()


async def serve() -> None:
    timer = torch_timer(args, 60)
    with ThreadPoolExecutor(1) as pool:
        while timer.running():
            await asyncio.sleep(random.expovariate(20))  # Until the next request arrives.
            await asyncio.get_running_loop().run_in_executor(pool, embed, request)


asyncio.run(serve())
