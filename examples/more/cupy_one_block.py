"""Integrates an ensemble of pendulums in CuPy, and sums their energy with a single block."""

import cupy as cp
import numpy as np
from step_timer import StepTimer, parse_arguments

PENDULUMS, SUBSTEPS, THREADS = 1 << 24, 40, 1024

SOURCE = r"""
extern "C" __global__ void swing(float* angle, float* speed, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  speed[i] -= 0.01f * sinf(angle[i]);
  angle[i] += 0.01f * speed[i];
}

extern "C" __global__ void kinetic_energy(const float* speed, float* total, int count) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    sum += 0.5f * speed[i] * speed[i];
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(0xffffffff, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
"""
swing = cp.RawKernel(SOURCE, "swing")
kinetic_energy = cp.RawKernel(SOURCE, "kinetic_energy")


class Ensemble:
    def __init__(self) -> None:
        self.angle = cp.asarray(np.linspace(-3, 3, PENDULUMS, dtype=np.float32))
        self.speed = cp.zeros(PENDULUMS, np.float32)
        self.count = np.int32(PENDULUMS)

    def advance(self) -> None:
        for _ in range(SUBSTEPS):
            swing((PENDULUMS // 256,), (256,), (self.angle, self.speed, self.count))

    def energy(self, blocks: int) -> cp.ndarray:
        total = cp.zeros(1, np.float32)
        kinetic_energy((blocks,), (THREADS,), (self.speed, total, self.count))  # fault
        return total


def main() -> None:
    args = parse_arguments()
    ensemble = Ensemble()
    energies = []
    timer = StepTimer(args, cp.cuda.runtime.deviceSynchronize)
    while timer.running():
        ensemble.advance()
        energies.append(ensemble.energy(blocks=512 if args.fixed else 1))
        if len(energies) % 50 == 0:
            print(f"frame {len(energies)}: mean energy {energies[-1].get()[0] / PENDULUMS:.4f}")


if __name__ == "__main__":
    main()
