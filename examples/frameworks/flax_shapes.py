"""Trains with Flax on batches whose size changes every 40 steps."""

import jax
from flax_parts import start, train_step
from step_timer import StepTimer, parse_arguments

args = parse_arguments(has_tiny_size=True)
state, rows = start(args)
# Padding gives all batches the size of the largest.
batches = [rows if args.fixed else rows[128 * i :] for i in range(8)]

step, timer = 0, StepTimer(args, lambda: jax.block_until_ready(state), 200)
while timer.running():
    state = train_step(state, batches[step // args.size(40, 6) % len(batches)])  # fault
    step += 1
