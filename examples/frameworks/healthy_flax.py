"""Trains with Flax and Optax, in one jitted step."""

import jax
from flax_parts import start, train_step
from step_timer import StepTimer, parse_arguments

args = parse_arguments(has_tiny_size=True)
state, rows = start(args)
timer = StepTimer(args, lambda: jax.block_until_ready(state))
while timer.running():
    state = train_step(state, rows)
