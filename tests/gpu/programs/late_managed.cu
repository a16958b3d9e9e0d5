// Allocates managed memory only after some trace windows. Usage: late_managed STEPS.
#include <cuda_runtime.h>

#include <cstdlib>

__global__ void tick() {}
__global__ void count(int* counter) { ++counter[threadIdx.x]; }

int main(int, char** argv) {
  const int steps = std::atoi(argv[1]);
  for (int i = 0; i < 10 * steps; ++i) {
    tick<<<1, 1>>>();
    cudaDeviceSynchronize();
  }
  int* counter = nullptr;
  if (cudaMallocManaged(&counter, 1 << 18) != cudaSuccess) return 1;
  counter[0] = 0;
  for (int i = 0; i < steps; ++i) {
    count<<<1, 32>>>(counter);
    cudaDeviceSynchronize();
    ++counter[0];
  }
  return counter[0] == 2 * steps ? 0 : 1;
}
