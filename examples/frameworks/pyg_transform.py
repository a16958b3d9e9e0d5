"""Trains a graph network, and computes each graph's random-walk encoding whenever it is read."""

import torch
from step_timer import parse_arguments
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GIN, global_mean_pool
from torch_geometric.transforms import AddRandomWalkPE
from torch_timer import torch_timer

args = parse_arguments(has_tiny_size=True)
torch.set_num_threads(1)  # The graphs are too small to gain from more.
graphs = [Data(x=torch.randn(200, 48), edge_index=torch.randint(200, (2, 800))) for _ in range(64)]
dataset = InMemoryDataset(transform=AddRandomWalkPE(16, attr_name=None))
dataset.data, dataset.slices = dataset.collate(graphs)
draws = torch.utils.data.RandomSampler(dataset, replacement=True, num_samples=200_000)
workers = args.size(12, 1) if args.fixed else 0
batch_size = args.size(64, 2)
loader = DataLoader(dataset, batch_size, sampler=draws, num_workers=workers, pin_memory=True)
model = GIN(64, args.size(2048, 8), num_layers=6).to(args.device, torch.bfloat16)
optimizer = torch.optim.AdamW(model.parameters(), fused=True)

timer = torch_timer(args, 48)
for batch in loader:  # fault: num_workers
    batch = batch.to(args.device, non_blocking=True)
    nodes = model(batch.x.bfloat16(), batch.edge_index)
    global_mean_pool(nodes, batch.batch, batch_size).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    if not timer.running():
        break
