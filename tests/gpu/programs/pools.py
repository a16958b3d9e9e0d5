"""Jobs that run out of memory in JAX and in CuPy. A comment marks the line at fault."""

import importlib
import sys

np = importlib.import_module({"jax": "jax.numpy", "cupy": "cupy"}[sys.argv[1]])
small, kept = np.ones(8), []
for _ in range(25_000):
    small = small + 1
# JAX raises only where a result is read.
while kept.append(np.ones(1 << 30)) or float(kept[-1][0]):  # jax, cupy
    pass
