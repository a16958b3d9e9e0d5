"""Trains with Flax in float32, and asks for the highest precision in every product."""

import jax
import jax.numpy as jnp
from flax_parts import start, train_step
from step_timer import StepTimer, parse_arguments

args = parse_arguments(has_tiny_size=True)
if not args.fixed:
    jax.config.update("jax_default_matmul_precision", "highest")
state, rows = start(args, jnp.float32)
timer = StepTimer(args, lambda: jax.block_until_ready(state))
while timer.running():
    state = train_step(state, rows)  # fault
