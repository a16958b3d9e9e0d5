"""Trains an autoencoder in JAX, unpacking each compressed shard only when it is needed."""

import functools
import itertools
import os
import tempfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from step_timer import StepTimer, parse_arguments

args = parse_arguments()
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Tuning its own matrix kernels would take XLA longer than the whole job.
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false")


def read_shard(path: str) -> Any:
    with np.load(path) as shard:
        return shard["counts"]  # fault


def load_batches(paths: Iterator[str]) -> Iterator[Any]:
    for path in paths:
        yield read_shard(path)


def prefetch_batches(paths: Iterator[str], ahead: int = 12) -> Iterator[Any]:
    with ThreadPoolExecutor(ahead) as pool:
        pending = deque(pool.submit(read_shard, next(paths)) for _ in range(ahead))
        for path in paths:
            pending.append(pool.submit(read_shard, path))
            yield pending.popleft().result()


def loss(weights: Any, batch: Any) -> Any:
    hidden = target = batch.astype(jnp.bfloat16) / 64
    for layer in weights:
        hidden = jnp.tanh(hidden @ layer)
    return jnp.mean(jnp.square(hidden - target).astype(jnp.float32))


@functools.partial(jax.jit, donate_argnums=0)
def train_step(weights: Any, batch: Any) -> Any:
    return jax.tree.map(lambda w, g: w - 1e-3 * g, weights, jax.grad(loss)(weights, batch))


rng = np.random.default_rng(0)
square = ((rng.random((4096, 4096), np.float32) - 0.5) / 20).astype(jnp.bfloat16)
weights = jax.device_put([square[:768], *[square] * 7, square[:, :768].copy()])

with tempfile.NamedTemporaryFile(suffix=".npz") as file:
    np.savez_compressed(file.name, counts=rng.integers(64, size=(8192, 768), dtype=np.uint8))
    batches = (prefetch_batches if args.fixed else load_batches)(itertools.repeat(file.name))
    timer = StepTimer(args, lambda: jax.block_until_ready(weights))
    while timer.running():
        weights = train_step(weights, next(batches))
    del batches  # Ends the readers before their file goes.
