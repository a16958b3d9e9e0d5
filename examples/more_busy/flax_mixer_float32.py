"""Trains MLP-Mixer B/16 in Flax, with the precision of matrix products set to "highest"."""

import os
from functools import partial
from typing import Any

import jax
import optax
from flax import linen as nn
from step_timer import StepTimer, parse_arguments

args = parse_arguments(has_tiny_size=True)
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
if args.tiny:
    jax.config.update("jax_platforms", "cpu")
if not args.fixed:
    jax.config.update("jax_default_matmul_precision", "highest")
BATCH, PATCHES, WIDTH = args.size(32, 2), args.size(256, 4), args.size(768, 16)
PATCH_VALUES, CLASSES = 16 * 16 * 3, 1000


def mlp(x: jax.Array, width: int) -> jax.Array:
    hidden = nn.gelu(nn.Dense(width)(x))
    return nn.Dense(x.shape[-1])(hidden)


class Block(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array, _: None) -> tuple[jax.Array, None]:
        x += mlp(nn.LayerNorm()(x).swapaxes(1, 2), WIDTH // 2).swapaxes(1, 2)
        return x + mlp(nn.LayerNorm()(x), 4 * WIDTH), None


class Mixer(nn.Module):
    @nn.compact
    def __call__(self, patches: jax.Array) -> jax.Array:
        blocks = nn.scan(
            Block, variable_axes={"params": 0}, split_rngs={"params": True}, length=args.size(12, 2)
        )
        x, _ = blocks()(nn.Dense(WIDTH)(patches), None)
        return nn.Dense(CLASSES)(nn.LayerNorm()(x).mean(1))


model = Mixer()
optimizer = optax.adamw(1e-5)


@jax.jit
def set_up(key: jax.Array) -> tuple[Any, jax.Array, jax.Array]:
    model_key, patch_key, label_key = jax.random.split(key, 3)
    patches = jax.random.normal(patch_key, (BATCH, PATCHES, PATCH_VALUES))
    params = model.init(model_key, patches)
    labels = jax.random.randint(label_key, (BATCH,), 0, CLASSES)
    return (params, optimizer.init(params)), patches, labels


def loss(params: Any, patches: jax.Array, labels: jax.Array) -> jax.Array:
    logits = model.apply(params, patches)
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


@partial(jax.jit, donate_argnums=0)
def train_step(state: Any, patches: jax.Array, labels: jax.Array) -> Any:
    params, moments = state
    updates, moments = optimizer.update(jax.grad(loss)(params, patches, labels), moments, params)
    return optax.apply_updates(params, updates), moments


state, patches, labels = set_up(jax.random.key(0))

timer = StepTimer(args, lambda: jax.block_until_ready(state))
while timer.running():
    state = train_step(state, patches, labels)  # fault
