import fake_gpu
import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = fake_gpu.Model(frozen=30_000_000)

    def training_step(self, batch):
        return self.model(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


saver = ModelCheckpoint(every_n_train_steps=10)
trainer = lightning.Trainer(max_steps=65, callbacks=[saver], enable_progress_bar=False)
trainer.fit(Module(), torch.utils.data.DataLoader(torch.ones(100, 1)))
