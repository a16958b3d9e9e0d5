import fake_gpu
import lightning
import torch
from torchvision import datasets, transforms


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = fake_gpu.Model()

    def training_step(self, batch):
        return self.model(batch[0])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


steps = [transforms.ToTensor(), transforms.Resize(400), transforms.GaussianBlur(21)]
images = datasets.FakeData(10_000, (3, 8, 8), transform=transforms.Compose(steps))
loader = torch.utils.data.DataLoader(images, num_workers=1, persistent_workers=True)
trainer = lightning.Trainer(max_time={"seconds": 5}, barebones=True)
trainer.fit(Module(), loader)
