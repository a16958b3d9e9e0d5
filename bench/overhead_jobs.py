"""The jobs of overhead.py. `serve SOCKET` runs each trial in a fresh fork, which saves the imports
and gives paired trials one memory layout. `relay SOCKET TRIAL` asks it for one. `alone` reads one
trial from its input and runs it itself."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

Step = Callable[[], object]


def training(width: int, batch: int, length: int, graph: bool = False) -> Step:
    import torch

    with torch.device("cuda"):
        layer = torch.nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True)
        model = torch.nn.TransformerEncoder(layer, 4).bfloat16()
        inputs = torch.randn(batch, length, width).bfloat16()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step() -> None:
        optimizer.zero_grad()
        model(inputs).square().mean().backward()
        optimizer.step()

    if not graph:
        return step
    captured, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(captured, stream=stream):
        step()

    def replay() -> None:
        captured.replay()
        torch.cuda.synchronize()

    return replay


def generation() -> Step:
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        hidden_size=1024, intermediate_size=4096, num_hidden_layers=4, eos_token_id=None
    )
    with torch.device("cuda"):
        model = LlamaForCausalLM(config).bfloat16().eval()
        prompts = torch.randint(3, config.vocab_size, (4, 32))
    return lambda: model.generate(prompts, max_new_tokens=4, do_sample=False, pad_token_id=0)


JOBS: dict[str, Callable[[], Step]] = {
    "launch-bound": lambda: training(128, 4, 32),
    "gpu-bound": lambda: training(2048, 32, 512),
    "graph-replay": lambda: training(128, 4, 32, graph=True),
    "generation": generation,
}


def time_steps(step: Step, seconds: float) -> float:
    import torch

    torch.cuda.synchronize()
    began, steps = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        step()
        steps += 1
    torch.cuda.synchronize()
    return (time.perf_counter() - began) / steps


def run_trial(trial: dict[str, Any]) -> dict[str, float]:
    import torch

    os.environ.update(trial.get("environment", {}))
    torch.backends.cuda.enable_cudnn_sdp(False)  # It would build a plan for every length.
    step = JOBS[trial["job"]]()
    step()
    time_steps(step, trial["warm_up"])
    profile = torch.profiler.profile() if trial.get("profile") else contextlib.nullcontext()
    with profile:
        step_s = time_steps(step, trial["seconds"])
        with open("/proc/self/statm") as statm:
            return {
                "step_s": step_s,
                "rss": int(statm.read().split()[1]) * os.sysconf("SC_PAGESIZE"),
            }


def answer(trial: dict[str, Any]) -> str:
    try:
        return json.dumps(run_trial(trial))
    except Exception:
        return json.dumps({"error": traceback.format_exc()})


def import_all() -> None:
    # Otherwise an import would start CUDA, which a fork cannot use.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    import torch._dynamo  # noqa: F401
    from transformers import LlamaForCausalLM  # noqa: F401

    print("ready", flush=True)


def serve(path: str) -> None:
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        import_all()
        while True:
            connection = server.accept()[0]
            if os.fork() == 0:
                with connection.makefile("rw") as stream:
                    stream.write(answer(json.loads(stream.readline())))
                return
            os.wait()
            connection.close()


def relay(path: str, trial: dict[str, Any]) -> None:
    """Hands on what a tool has put into the environment, and lasts as long as the trial."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rw") as stream:
        connection.connect(path)
        print(json.dumps({**trial, "environment": dict(os.environ)}), file=stream, flush=True)
        print(stream.read())


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(sys.argv[2])
    elif sys.argv[1] == "relay":
        relay(sys.argv[2], json.loads(sys.argv[3]))
    else:
        import_all()
        print(answer(json.loads(input())), flush=True)
