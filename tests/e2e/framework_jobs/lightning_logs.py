import time

import fake_gpu
import lightning
import torch
from lightning.pytorch.loggers import CSVLogger


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = fake_gpu.Model()

    def training_step(self, batch):
        self.log_dict({f"norm {i}": 1.0 for i in range(3)})
        return self.model(batch)

    def validation_step(self, batch):
        self.model(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


class RemoteLogger(CSVLogger):
    def log_metrics(self, metrics, step=None):
        time.sleep(0.03)


trainer = lightning.Trainer(
    max_steps=50,
    log_every_n_steps=1,
    val_check_interval=10,
    logger=RemoteLogger("."),
    enable_checkpointing=False,
    enable_progress_bar=False,
)
batches = torch.utils.data.DataLoader(torch.ones(100, 1))
trainer.fit(Module(), batches, torch.utils.data.DataLoader(torch.ones(30, 1)))
