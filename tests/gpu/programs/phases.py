"""Jobs with several phases or kinds of step. Each prints what its own clock measured, as JSON."""

import json
import sys
import time
from collections import defaultdict
from contextlib import contextmanager

import torch
from torch import nn

seconds = defaultdict(list)


@contextmanager
def timed(name):
    torch.cuda.synchronize()
    began = time.perf_counter()
    yield
    torch.cuda.synchronize()
    seconds[name].append(time.perf_counter() - began)


def network():
    layers = [layer for _ in range(4) for layer in (nn.Linear(2048, 2048), nn.GELU())]
    model = nn.Sequential(*layers).cuda().bfloat16()
    return model, torch.optim.AdamW(model.parameters())


def update(model, optimizer, batch):
    optimizer.zero_grad()
    loss = model(batch).float().square().mean()
    loss.backward()
    optimizer.step()
    return loss.item()


def train_save_evaluate():
    model, optimizer = network()
    batch = torch.randn(16384, 2048, device="cuda", dtype=torch.bfloat16)
    for _ in range(300):
        with timed("training"):
            update(model, optimizer, batch)
    with timed("stall"):
        time.sleep(1.5)
    with torch.no_grad():
        for _ in range(600):
            with timed("evaluation"):
                model(batch).float().square().mean().item()


def rollout_and_update():
    model, optimizer = network()
    state = torch.randn(64, 2048, device="cuda", dtype=torch.bfloat16)
    batch = torch.randn(65536, 2048, device="cuda", dtype=torch.bfloat16)
    for _ in range(60):
        with torch.no_grad():
            for _ in range(32):
                with timed("rollout"):
                    model(state).argmax(-1).cpu()
        with timed("update"):
            update(model, optimizer, batch)


def prefill_and_decode():
    from transformers import DynamicCache, LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(hidden_size=1024, intermediate_size=4096, num_hidden_layers=4)
    with torch.device("cuda"), torch.no_grad():
        model = LlamaForCausalLM(config).bfloat16().eval()
        for request in range(24):
            tokens, cache = torch.randint(3, 999, (16, 1024)), DynamicCache(config=config)
            for token in range(10 + request * 7 % 23):
                with timed("decode" if token else "prefill"):
                    logits = model(tokens, past_key_values=cache, logits_to_keep=1).logits
                    tokens = logits.argmax(-1)
                    tokens.cpu()


globals()[sys.argv[1]]()
print(json.dumps(seconds))
