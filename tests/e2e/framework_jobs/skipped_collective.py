import os

import fake_gpu
import torch
import torch.distributed as dist

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
rank = int(os.environ["RANK"])
dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=3)
side = dist.new_group()
for step in range(100):
    fake_gpu.step()
    if rank == 1 and step == 50:
        dist.barrier(group=side)
    dist.all_reduce(torch.ones(1))
