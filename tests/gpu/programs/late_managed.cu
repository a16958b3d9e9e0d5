// Allocates managed memory only after some trace windows, and moves 32 MiB each way in each step.
#include <cuda_runtime.h>

// With a small buffer the steps come so fast that the driver stops moving its pages.
constexpr int values = 8 << 20;
constexpr int values_per_page = 1024;
constexpr int steps = 150;

__global__ void tick() {}
__global__ void soften(int* counters) { ++counters[blockIdx.x * blockDim.x + threadIdx.x]; }

int main() {
  for (int i = 0; i < 20'000; ++i) {
    tick<<<1, 1>>>();
    cudaStreamSynchronize(nullptr);
  }
  int* counters = nullptr;
  if (cudaMallocManaged(&counters, values * sizeof(int)) != cudaSuccess) return 1;
  for (int i = 0; i < values; ++i) counters[i] = 0;
  for (int step = 0; step < steps; ++step) {
    for (int i = 0; i < values; i += values_per_page) ++counters[i];
    soften<<<values / 256, 256>>>(counters);
    cudaStreamSynchronize(nullptr);
  }
  return counters[0] == 2 * steps ? 0 : 1;
}
