"""The command line and the stopwatch that the Python examples share."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable

WARM_UP_STEPS = 3
TRIAL_STEPS = 4  # Further warm-up, which shows how many steps fit in --seconds.
FEWEST_STEPS = 15
TINY_STEPS = 4


class Arguments(argparse.Namespace):
    @property
    def device(self) -> str:
        return "cpu" if self.tiny else "cuda"

    def size(self, full: int, tiny: int) -> int:
        return tiny if self.tiny else full


def parse_arguments(has_tiny_size: bool = False) -> Arguments:
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true", help="run without the fault")
    parser.add_argument("--steps", type=int, help="steps to time, after warm-up")
    parser.add_argument("--seconds", type=float, default=1.5, help="time to fill without --steps")
    if has_tiny_size:
        parser.add_argument("--tiny", action="store_true", help="run on the CPU, at a toy size")
    arguments = parser.parse_args(namespace=Arguments(tiny=False))
    if arguments.steps is not None and arguments.steps < 1:
        parser.error("--steps must be 1 or more")
    return arguments


class StepTimer:
    """Prints the mean step time. It wraps no loop, so that it is never the line to blame."""

    def __init__(
        self,
        arguments: Arguments,
        synchronize: Callable[[], object],
        steps: int | None = None,
        prefetches: bool = False,
    ) -> None:
        """A job whose stall comes now and then gives `steps`, a multiple of the stall's period.
        One that `prefetches` in workers first uses up what they have made ahead."""
        self.steps: int | None = arguments.steps or (TINY_STEPS if arguments.tiny else steps)
        self.seconds: float = arguments.seconds
        self.synchronize = synchronize
        # Untimed steps have no such stall, but count in gpuwhy's gain for the whole run.
        self.trial_steps = 0 if steps else TRIAL_STEPS
        warm_up_steps = 1 if steps and not (prefetches or arguments.tiny) else WARM_UP_STEPS
        self.step = -warm_up_steps - self.trial_steps - 1
        self.mark = 0.0

    def lap(self) -> float:
        self.synchronize()
        previous, self.mark = self.mark, time.perf_counter()
        return self.mark - previous

    def running(self) -> bool:
        """Call once in each step, at the same place, until it returns False."""
        self.step += 1
        if self.step == -self.trial_steps:
            self.lap()
        elif self.step == 0:
            fitting = round(self.seconds * TRIAL_STEPS / self.lap())
            self.steps = self.steps or max(FEWEST_STEPS, fitting)
        elif self.step == self.steps:
            mean_ms = 1e3 * self.lap() / self.step
            print(f"step time: {mean_ms:.4f} ms (mean of {self.step} steps)", flush=True)
            return False
        return True
