"""Trains a BERT bi-encoder with in-batch negatives and tracks recall on held-out queries."""

import numpy as np
import torch
import torch.nn.functional as F
from step_timer import parse_arguments
from torch_timer import torch_timer
from transformers import BertConfig, BertModel

args = parse_arguments(has_tiny_size=True)
PERIOD = args.size(20, 2)
BATCH = args.size(1024, 8)


def embed(model: BertModel, tokens: torch.Tensor) -> torch.Tensor:
    with torch.autocast(args.device, torch.bfloat16, enabled=not args.tiny):
        hidden = model(input_ids=tokens).last_hidden_state
    return F.normalize(hidden.mean(1).float(), dim=-1)


@torch.no_grad()
def recall_at_10(model: BertModel, queries: torch.Tensor, corpus: torch.Tensor) -> float:
    """Passage i is the answer to query i."""
    model.eval()
    query_vectors = torch.cat([embed(model, part) for part in queries.split(BATCH)])
    corpus_vectors = torch.cat([embed(model, part) for part in corpus.split(BATCH)])
    model.train()
    scores = query_vectors @ corpus_vectors.T
    if args.fixed:
        best = scores.topk(10).indices.cpu().numpy()
    else:
        best = np.argsort(-scores.cpu().numpy(), axis=1, kind="stable")[:, :10]  # fault
    return float((best == np.arange(len(best))[:, None]).any(1).mean())


def main() -> None:
    torch.set_float32_matmul_precision("high")
    config = BertConfig(
        vocab_size=args.size(30522, 128),
        hidden_size=args.size(512, 32),
        intermediate_size=args.size(2048, 64),
        num_hidden_layers=args.size(4, 1),
        num_attention_heads=8,
    )
    with torch.device(args.device):
        model = BertModel(config, add_pooling_layer=False).train()
        pairs = torch.randint(config.vocab_size, (32 * BATCH, 2, 32))
        queries = torch.randint(config.vocab_size, (args.size(1536, 8), 32))
        corpus = torch.randint(config.vocab_size, (args.size(6144, 32), 32))
        targets = torch.arange(BATCH)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    timer = torch_timer(args, steps=2 * PERIOD)
    step = 0
    while timer.running():
        rows = torch.randint(len(pairs), (BATCH,), device=args.device)
        vectors = embed(model, pairs[rows].flatten(0, 1))
        F.cross_entropy(20 * vectors[0::2] @ vectors[1::2].T, targets).backward()
        optimizer.step()
        optimizer.zero_grad()
        step += 1
        if step % PERIOD == 0:
            recall = recall_at_10(model, queries, corpus)  # fault
            print(f"step {step}: recall@10 {recall:.4f}")


if __name__ == "__main__":
    main()
