// Solves the heat equation, and downloads the whole plate to read the sensors in one row.
#include <nvtx3/nvToolsExt.h>

#include <utility>

#include "step_timer.hpp"

constexpr int side = 8192;
constexpr size_t row_bytes = sizeof(float) * side;
constexpr size_t sensor_row = 8;

__global__ void diffuse(const float* now, float* next) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y;
  const int at = y * side + x;
  if (x == 0 || y == 0 || x == side - 1 || y == side - 1) {
    next[at] = y == 0 ? 100.0f : 0.0f;
  } else {
    next[at] = 0.25f * (now[at - 1] + now[at + 1] + now[at - side] + now[at + side]);
  }
}

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv);
  float* plate = nullptr;
  float* spare = nullptr;
  float* host = nullptr;
  check(cudaMalloc(&plate, side * row_bytes));
  check(cudaMalloc(&spare, side * row_bytes));
  check(cudaMallocHost(&host, side * row_bytes));
  check(cudaMemset(plate, 0, side * row_bytes));

  const size_t first = arguments.fixed ? sensor_row * side : 0;
  const size_t bytes = arguments.fixed ? row_bytes : side * row_bytes;
  float hottest = 0;
  for (StepTimer timer{arguments}; timer.running();) {
    nvtxRangePushA("diffuse");
    for (int i = 0; i < 8; ++i) {
      diffuse<<<dim3(side / 256, side), 256>>>(plate, spare);
      std::swap(plate, spare);
    }
    nvtxRangePop();

    nvtxRangePushA("read sensors");
    const auto to_host = cudaMemcpyDeviceToHost;
    check(cudaMemcpy(host + first, plate + first, bytes, to_host));  // fault: read sensors
    hottest = *std::max_element(host + sensor_row * side, host + (sensor_row + 1) * side);
    nvtxRangePop();
  }
  std::printf("hottest sensor: %.1f\n", hottest);
}
