"""What the jobs on Flax share."""

from __future__ import annotations

import functools
import os
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import linen
from flax.training.train_state import TrainState
from step_timer import Arguments

# Tuning its own matrix kernels would take XLA longer than the whole job.
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false")


class Blocks(linen.Module):
    dtype: Any

    @linen.compact
    def __call__(self, x: Any) -> Any:
        width = x.shape[-1]
        for _ in range(4):
            hidden = linen.Dense(4 * width, dtype=self.dtype)(linen.LayerNorm(dtype=self.dtype)(x))
            x = x + linen.Dense(width, dtype=self.dtype)(linen.gelu(hidden))
        return x


def start(args: Arguments, dtype: Any = jnp.bfloat16) -> tuple[TrainState, Any]:
    """A new model's state, and a batch."""
    key, model = jax.random.key(0), Blocks(dtype)
    rows = jax.random.normal(key, (args.size(32768, 1024), args.size(1024, 8)), dtype)
    params = jax.jit(model.init)(key, rows)
    return TrainState.create(apply_fn=model.apply, params=params, tx=optax.adamw(1e-4)), rows


@functools.partial(jax.jit, donate_argnums=0)
def train_step(state: TrainState, rows: Any) -> TrainState:
    def loss_of(params: Any) -> Any:
        return jnp.square(state.apply_fn(params, rows) - rows[:, ::-1]).mean(dtype=jnp.float32)

    return state.apply_gradients(grads=jax.grad(loss_of)(state.params))
