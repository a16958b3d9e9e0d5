"""The jobs of overhead.py. Each builds its model and returns one step."""

from __future__ import annotations

import gc
from collections.abc import Callable

Step = Callable[[], object]
LOADER_WORKERS = 2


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

    def replay(_owner_of_the_graphs_tensors: Step = step) -> None:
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


def loader_bound() -> Step:
    # Importing PyG starts CUDA, so it cannot be done ahead of the fork.
    import torch
    from torch_geometric.data import Data
    from torch_geometric.loader import DataLoader
    from torch_geometric.nn import GraphSAGE
    from torch_geometric.transforms import ToUndirected

    class Graphs:
        def __len__(self) -> int:
            return 1 << 20

        def __getitem__(self, _: int) -> object:
            return ToUndirected()(Data(torch.randn(30, 64), torch.randint(30, (2, 60))))

    torch.set_num_threads(1)
    gc.freeze()  # Else each worker stops once to collect the objects of the imports.
    batches = iter(DataLoader(Graphs(), 64, num_workers=LOADER_WORKERS))
    model = GraphSAGE(64, 128, 3).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step() -> None:
        batch = next(batches).cuda()
        optimizer.zero_grad()
        model(batch.x, batch.edge_index).square().mean().backward()
        optimizer.step()

    return step


JOBS: dict[str, Callable[[], Step]] = {
    "launch-bound": lambda: training(128, 4, 32),
    "gpu-bound": lambda: training(2048, 32, 512),
    "graph-replay": lambda: training(128, 4, 32, graph=True),
    "generation": generation,
    "loader-bound": loader_bound,
}
# Each of its steps is a request that waits for its answer, and there are thousands.
SERVER = "graph-replay"
# Workers deliver by turns, so the wait for a batch repeats only after one of each.
STEPS_A_CYCLE = {"loader-bound": LOADER_WORKERS}
