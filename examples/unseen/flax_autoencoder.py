"""Trains a sparse autoencoder on cached activations in Flax, warming up the L1 penalty."""

import os
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from step_timer import StepTimer, parse_arguments

args = parse_arguments(has_tiny_size=True)
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Plain cuBLAS starts faster, and suits these large matrices.
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false")
if args.tiny:
    jax.config.update("jax_platforms", "cpu")

WIDTH = args.size(1024, 16)
STAGE_STEPS = args.size(60, 4)


class Autoencoder(nn.Module):
    features: int

    @nn.compact
    def __call__(self, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        codes = nn.relu(nn.Dense(self.features, dtype=jnp.bfloat16)(x))
        return nn.Dense(x.shape[-1], dtype=jnp.bfloat16)(codes), codes


model = Autoencoder(features=16 * WIDTH)
optimizer = optax.adam(2e-4)


def update(params: Any, state: optax.OptState, x: jax.Array, l1: float) -> Any:
    def objective(params: Any) -> jax.Array:
        decoded, codes = model.apply(params, x)
        error = jnp.square((decoded - x).astype(jnp.float32)).sum(-1)
        return (error + l1 * codes.sum(-1, dtype=jnp.float32)).mean()

    loss, grads = jax.value_and_grad(objective)(params)
    updates, state = optimizer.update(grads, state)
    return optax.apply_updates(params, updates), state, loss


def main() -> None:
    rng = np.random.default_rng(0)

    def noise(shape: tuple[int, ...]) -> np.ndarray:
        return rng.random(shape, dtype=np.float32) - 0.5

    shape = (args.size(16384, 8), WIDTH)
    batches = [jax.device_put(noise(shape).astype(jnp.bfloat16)) for _ in range(2)]
    layout = jax.eval_shape(lambda x: model.init(jax.random.key(0), x), batches[0])
    params = jax.device_put(jax.tree.map(lambda leaf: 0.05 * noise(leaf.shape), layout))
    state = jax.jit(optimizer.init)(params)

    static = () if args.fixed else ("l1",)  # fault: static_argnames
    train_step = jax.jit(update, static_argnames=static, donate_argnums=(0, 1))  # fault

    timer = StepTimer(args, lambda: jax.block_until_ready(params), steps=2 * STAGE_STEPS)
    step = 0
    while timer.running():
        l1 = min(1.0, 0.05 * (1 + step // STAGE_STEPS))
        batch = batches[step % len(batches)]
        params, state, loss = train_step(params, state, batch, l1=l1)  # fault
        step += 1
    print(f"loss {float(loss):.3f}")


if __name__ == "__main__":
    main()
