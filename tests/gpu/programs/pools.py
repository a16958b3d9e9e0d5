"""Jobs that run out of memory in JAX and in CuPy. A comment marks each line at fault."""

import sys

if sys.argv[1] == "jax":
    import jax.numpy as np

else:
    import cupy as np

small = np.ones(8)
for _ in range(25_000):
    small = small + 1
kept = [np.ones(1 << 30) for _ in range(1000)]  # jax, cupy
