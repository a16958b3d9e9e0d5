"""Exports an encoder's token embeddings for a search index, with `.cpu()` on every batch."""

import torch
from step_timer import StepTimer, parse_arguments
from torch import nn

BATCH, LENGTH, WIDTH, DEPTH, VOCABULARY = 64, 256, 2048, 8, 32000


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        heads = self.qkv(self.attention_norm(x)).unflatten(2, (3, 16, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(*heads.unbind())
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.down(nn.functional.gelu(self.up(self.mlp_norm(x))))


class Exporter:
    def __init__(self, pinned: bool) -> None:
        with torch.device("cuda"):
            blocks = [Block() for _ in range(DEPTH)]
            self.encoder = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), *blocks).half().eval()
        shape = (BATCH, LENGTH, WIDTH)
        self.buffer = torch.empty(shape, dtype=torch.half).pin_memory() if pinned else None

    @torch.inference_mode()
    def embed(self, tokens: torch.Tensor) -> torch.Tensor:
        """The result is on the host, and valid until the next call."""
        states = self.encoder(tokens)
        if self.buffer is not None:
            return self.buffer.copy_(states)
        return states.cpu()  # fault


def main() -> None:
    args = parse_arguments()
    exporter = Exporter(pinned=args.fixed)
    documents = torch.randint(VOCABULARY, (BATCH, LENGTH)).pin_memory()

    exported_bytes = 0
    timer = StepTimer(args, torch.cuda.synchronize)
    while timer.running():
        embeddings = exporter.embed(documents.cuda(non_blocking=True))
        exported_bytes += embeddings.numpy().nbytes
    print(f"exported {exported_bytes / 2**30:.1f} GiB")


if __name__ == "__main__":
    main()
