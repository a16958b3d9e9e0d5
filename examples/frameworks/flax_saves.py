"""Trains with Flax, and waits for Orbax to write a checkpoint every 25 steps."""

import tempfile

import jax
import orbax.checkpoint as ocp
from flax_parts import start, train_step
from step_timer import StepTimer, parse_arguments

args = parse_arguments(has_tiny_size=True)
state, rows = start(args)
with tempfile.TemporaryDirectory() as folder, ocp.StandardCheckpointer() as saver:
    step, timer = 0, StepTimer(args, lambda: jax.block_until_ready(state), 125)
    while timer.running():
        state = train_step(state, rows)
        step += 1
        if step % (500 if args.fixed else args.size(25, 5)) == 0:
            saver.save(f"{folder}/latest", state, force=True)  # fault
            saver.wait_until_finished()  # fault
