"""Answers prompts with a small Llama, launching every kernel of every token from Python."""

import torch
from step_timer import StepTimer, parse_arguments
from transformers import AttentionInterface, DynamicCache, LlamaConfig, LlamaForCausalLM

NEW_TOKENS = 8

args = parse_arguments()
torch.set_grad_enabled(False)
torch.backends.cuda.enable_cudnn_sdp(False)  # It would build a plan for every sequence length.
# No prompt is padded. Under its own name, SDPA would be given a mask only inside a CUDA graph.
AttentionInterface.register("unmasked", AttentionInterface()["sdpa"])
config = LlamaConfig(
    attn_implementation="unmasked",
    hidden_size=2048,
    intermediate_size=8192,
    num_hidden_layers=8,
    num_attention_heads=16,
    eos_token_id=None,
    pad_token_id=0,
)
with torch.device("cuda"):
    model = LlamaForCausalLM(config).bfloat16().eval()
    prompts = torch.randint(3, config.vocab_size, (8, 32))


def decode_greedily(prompts: torch.Tensor) -> torch.Tensor:
    """What generate() does, without the host's decisions, which a CUDA graph cannot hold."""
    cache, tokens = DynamicCache(config=config), [prompts]
    for _ in range(NEW_TOKENS):
        logits = model(tokens[-1], past_key_values=cache, logits_to_keep=1).logits
        tokens.append(logits.argmax(dim=-1))
    return torch.cat(tokens, dim=1)


if args.fixed:
    decode_greedily(prompts)  # Libraries must set themselves up before the capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        answers = decode_greedily(prompts)

timer = StepTimer(args, torch.cuda.synchronize)
while timer.running():
    prompts.random_(3, config.vocab_size)
    if args.fixed:
        graph.replay()
    else:
        answers = model.generate(prompts, max_new_tokens=NEW_TOKENS, do_sample=False)  # fault
    replies = answers.tolist()
