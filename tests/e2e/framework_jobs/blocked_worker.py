import threading

import fake_gpu
import torch

lock = threading.Lock()
lock.acquire()


class Examples(torch.utils.data.Dataset):
    def __len__(self):
        return 100

    def __getitem__(self, index):
        if index == 50:
            lock.acquire()
        return index


for _ in torch.utils.data.DataLoader(Examples(), num_workers=2):
    fake_gpu.step()
