"""Two ranks of real NCCL on one card. Usage, under torchrun: ranks.py ddp|fsdp|turns STEPS"""

import os
import sys
import time

# NCCL lets ranks share a card only if each claims another host.
os.environ.update(
    NCCL_HOSTID=f"rank{os.environ['RANK']}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1"
)

import torch
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard

SIDE = 1024


def train(kind, steps):
    model = torch.nn.Linear(SIDE, SIDE, bias=False).cuda()
    if kind == "fsdp":
        fully_shard(model)
    else:
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    batch = torch.ones(64, SIDE, device="cuda")
    for step in range(steps):
        if kind == "turns" and step % dist.get_world_size() == dist.get_rank():
            time.sleep(0.1)  # late
        optimizer.zero_grad()
        model(batch).mean().backward()
        optimizer.step()
        torch.cuda.synchronize()


torch.cuda.set_device(0)
dist.init_process_group("nccl")
train(sys.argv[1], int(sys.argv[2]))
dist.destroy_process_group()
