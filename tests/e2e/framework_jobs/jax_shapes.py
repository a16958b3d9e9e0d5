import fake_gpu
import jax
import numpy as np


@jax.jit
def step(x):
    return jax.nn.softmax(x @ x.T).sum()


for number in range(120):
    step(np.ones((8 + number // 10, 8)))
    fake_gpu.step()
