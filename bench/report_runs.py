"""Times commands in interleaved rounds, and sums up the rounds with confidence intervals."""

import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# Two-sided 95%, from 1 degree of freedom. The last errs on the wide side for up to 60.
STUDENT_T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26)


@dataclass(frozen=True)
class Run:
    wall_s: float
    cpu_s: float
    peak_mib: float
    output: str


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float

    def __format__(self, form: str) -> str:
        return f"{self.mean:{form}} ({self.low:{form}} to {self.high:{form}})"


def run(*command: object) -> Run:
    """Linux counts the caller's own memory towards a child's peak, so the caller must be small."""
    words = [str(word) for word in command]
    began = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read() if child.stdout else ""
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    wall_s = time.perf_counter() - began
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, words)
    return Run(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def interleave(cases: Sequence[Callable[[], Run]], rounds: int) -> list[list[Run]]:
    """Each case's runs. Every other round goes backwards, so that drift favours none."""
    runs: list[list[Run]] = [[] for _ in cases]
    for number in range(rounds):
        for index in sorted(range(len(cases)), reverse=number % 2 == 1):
            runs[index].append(cases[index]())
    return runs


def margin_of_mean(values: Sequence[float]) -> float:
    """Half the width of its 95% confidence interval."""
    if len(values) < 2:
        return math.nan
    t = STUDENT_T[min(len(values) - 1, len(STUDENT_T)) - 1] if len(values) <= 60 else 2.0
    return t * statistics.stdev(values) / math.sqrt(len(values))


def estimate(values: Sequence[float]) -> Estimate:
    """The geometric mean, which suits times and ratios, with its 95% confidence interval."""
    logs = [math.log(value) for value in values]
    mean, margin = statistics.fmean(logs), margin_of_mean(logs)
    return Estimate(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))
