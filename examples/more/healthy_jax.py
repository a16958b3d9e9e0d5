"""Trains a gated network in JAX: one jitted step with momentum, fed small batches of indices."""

import functools
import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from step_timer import StepTimer, parse_arguments

BATCH, WIDTH, DEPTH, ROWS = 16384, 2048, 4, 8192
RATE, MOMENTUM = 1e-3, 0.9


def loss_of(params: Any, rows: Any) -> Any:
    x = rows
    for layer in params:
        gate, up, down = (matrix.astype(jnp.bfloat16) for matrix in layer)
        x = x + (jax.nn.silu(x @ gate) * (x @ up)) @ down
    return jnp.mean(jnp.square((x - rows[:, ::-1]).astype(jnp.float32)))


@functools.partial(jax.jit, donate_argnums=0)
def train_step(state: Any, table: Any, indices: Any) -> tuple[Any, Any]:
    params, velocity = state
    loss, gradients = jax.value_and_grad(loss_of)(params, table[indices])
    velocity = jax.tree.map(lambda v, g: MOMENTUM * v + g, velocity, gradients)
    return (jax.tree.map(lambda p, v: p - RATE * v, params, velocity), velocity), loss


def init_layer(rng: Any) -> list[Any]:
    shapes = [(WIDTH, 2 * WIDTH), (WIDTH, 2 * WIDTH), (2 * WIDTH, WIDTH)]
    return [(rng.random(shape, np.float32) - 0.5) / 32 for shape in shapes]


def main() -> None:
    args = parse_arguments()
    rng = np.random.default_rng(0)
    params = [init_layer(rng) for _ in range(DEPTH)]
    state = jax.device_put((params, jax.tree.map(np.zeros_like, params)))
    table = jax.device_put(rng.random((ROWS, WIDTH), np.float32).astype(jnp.bfloat16))

    step = 0
    timer = StepTimer(args, lambda: jax.block_until_ready(state))
    while timer.running():
        state, loss = train_step(state, table, rng.integers(ROWS, size=BATCH, dtype=np.int32))
        if step % 25 == 0:
            print(f"step {step}: loss {float(loss):.4f}")
        step += 1


if __name__ == "__main__":
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # Tuning its own matrix kernels would take XLA longer than the whole job.
    os.environ.setdefault(
        "XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"
    )
    main()
