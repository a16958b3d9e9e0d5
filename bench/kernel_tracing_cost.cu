// Prints the GPU's time for each of many queued kernels. The difference between a plain run and one
// under `gpuwhy run --trace full` is what tracing adds to a kernel.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>

__global__ void hold(long long cycles) {
  for (const long long began = clock64(); clock64() - began < cycles;) {
  }
}

__global__ void touch(float* values) {
  float& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < 16; ++i) value = __sinf(value);
}

int main() {
  constexpr int kernels = 400;
  constexpr int threads = 256;
  float* values = nullptr;
  if (cudaMalloc(&values, sizeof(float) * threads << 18) != cudaSuccess) return 1;
  for (const int blocks : {1, 128, 2048, 32768, 262144}) {
    float least_ms = 1e9;
    for (int round = 0; round < 7; ++round) {
      cudaEvent_t began = nullptr;
      cudaEvent_t ended = nullptr;
      cudaEventCreate(&began);
      cudaEventCreate(&ended);
      // The host queues all launches meanwhile, so that its own time does not count.
      hold<<<1, 1>>>(20'000'000);
      cudaEventRecord(began);
      for (int i = 0; i < kernels; ++i) touch<<<blocks, threads>>>(values);
      cudaEventRecord(ended);
      cudaEventSynchronize(ended);
      float ms = 0;
      cudaEventElapsedTime(&ms, began, ended);
      least_ms = std::min(least_ms, ms);
    }
    std::printf("%d blocks: %.2f us\n", blocks, 1e3 * least_ms / kernels);
  }
}
