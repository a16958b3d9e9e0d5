// Prices an option by Monte Carlo, with a grid that was sized for a much smaller GPU.
#include <nvtx3/nvToolsExt.h>

#include "step_timer.hpp"

constexpr int paths = 1 << 23;
constexpr int days = 64;
constexpr int threads = 1024;

__device__ float uniform(unsigned& state) {
  state = state * 1664525u + 1013904223u;
  return ((state >> 8) + 1) * 0x1p-24f;
}

__global__ void __launch_bounds__(threads) simulate_paths(float* payoffs, unsigned seed) {
  for (int path = blockIdx.x * threads + threadIdx.x; path < paths; path += gridDim.x * threads) {
    unsigned state = (path ^ seed) * 2654435761u;
    float price = 100;
    float sum = 0;
    for (int day = 0; day < days; ++day) {
      const float size = sqrtf(fabsf(2 * __logf(uniform(state))));
      price *= __expf(0.01f * size * __cosf(6.2831853f * uniform(state)));
      sum += price;
    }
    payoffs[path] = fmaxf(sum / days - 100, 0);
  }
}

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv);
  float* payoffs = nullptr;
  check(cudaMalloc(&payoffs, paths * sizeof(float)));

  const int blocks = arguments.fixed ? paths / threads : 16;
  unsigned seed = 0;
  for (StepTimer timer{arguments}; timer.running();) {
    nvtxRangePushA("price option");
    simulate_paths<<<blocks, threads>>>(payoffs, ++seed << 23);  // fault: price option
    nvtxRangePop();
  }
}
