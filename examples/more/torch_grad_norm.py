"""Fine-tunes ViT-L, and adds up the gradient norm for its log one parameter at a time."""

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn
from torchvision.models import VisionTransformer

BATCH, WIDTH, DEPTH, CLASSES = 48, 1024, 24, 128


def gradient_norm(model: nn.Module) -> float:
    total = 0.0
    for parameter in model.parameters():
        total += parameter.grad.detach().float().norm(2).item() ** 2  # fault
    return float(total**0.5)


def gradient_norm_on_gpu(model: nn.Module) -> torch.Tensor:
    return nn.utils.get_total_norm([parameter.grad for parameter in model.parameters()])


class Trainer:
    def __init__(self, model: nn.Module, keep_norm_on_gpu: bool) -> None:
        self.model = model
        self.optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
        self.measure_norm = gradient_norm_on_gpu if keep_norm_on_gpu else gradient_norm
        self.steps = 0

    def step(self, images: torch.Tensor, labels: torch.Tensor) -> None:
        loss = nn.functional.cross_entropy(self.model(images), labels)
        loss.backward()
        norm = self.measure_norm(self.model)
        self.optimizer.step()
        self.optimizer.zero_grad()
        if self.steps % 20 == 0:
            print(f"step {self.steps}: loss {loss.item():.3f}, gradient norm {float(norm):.3f}")
        self.steps += 1


def main() -> None:
    args = parse_arguments()
    with torch.device("cuda"):
        model = VisionTransformer(224, 16, DEPTH, 16, WIDTH, 4 * WIDTH, num_classes=CLASSES)
        images = torch.randn(BATCH, 3, 224, 224, dtype=torch.bfloat16)
        labels = torch.randint(CLASSES, (BATCH,))
    trainer = Trainer(model.bfloat16(), keep_norm_on_gpu=args.fixed)

    timer = StepTimer(args, torch.cuda.synchronize)
    while timer.running():
        trainer.step(images, labels)


if __name__ == "__main__":
    main()
