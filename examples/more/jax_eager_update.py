"""Trains a residual network in JAX, with the gradient under jit but the update outside it."""

import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from step_timer import StepTimer, parse_arguments

BATCH, WIDTH, DEPTH = 4096, 1024, 16
RATE, DECAY = 1e-2, 1e-4


def init_block(rng: Any) -> dict[str, Any]:
    up = ((rng.random((WIDTH, 2 * WIDTH), np.float32) - 0.5) / 32).astype(jnp.bfloat16)
    return {
        "up": up,
        "up_bias": np.zeros(2 * WIDTH, jnp.bfloat16),
        "down": up.T.copy(),
        "down_bias": np.zeros(WIDTH, jnp.bfloat16),
    }


def loss_of(params: Any, x: Any, y: Any) -> Any:
    for block in params:
        x = x + jax.nn.relu(x @ block["up"] + block["up_bias"]) @ block["down"] + block["down_bias"]
    return jnp.mean(jnp.square((x - y).astype(jnp.float32)))


def sgd(weight: Any, gradient: Any) -> Any:
    return weight - RATE * (jnp.clip(gradient, -1.0, 1.0) + DECAY * weight)  # fault


def apply_gradients(params: Any, gradients: Any) -> Any:
    return jax.tree.map(sgd, params, gradients)


def main() -> None:
    args = parse_arguments()
    rng = np.random.default_rng(0)
    params = jax.device_put([init_block(rng) for _ in range(DEPTH)])
    x, y = jax.device_put(list(rng.random((2, BATCH, WIDTH), np.float32).astype(jnp.bfloat16)))
    loss_and_gradients = jax.jit(jax.value_and_grad(loss_of))
    update = jax.jit(apply_gradients) if args.fixed else apply_gradients

    step = 0
    timer = StepTimer(args, lambda: jax.block_until_ready(params))
    while timer.running():
        loss, gradients = loss_and_gradients(params, x, y)
        params = update(params, gradients)
        if step % 50 == 0:
            print(f"step {step}: loss {float(loss):.4f}")
        step += 1


if __name__ == "__main__":
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # Tuning its own matrix kernels would take XLA longer than the whole job.
    os.environ.setdefault(
        "XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"
    )
    main()
