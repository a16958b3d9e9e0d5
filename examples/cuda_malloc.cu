// Blurs video frames, and allocates the filter's scratch image anew for each of them.
#include "step_timer.hpp"

constexpr int side = 4096;
constexpr int radius = 4;
constexpr size_t image_bytes = sizeof(float) * side * side;

template <int step_x, int step_y>
__global__ void box_filter(const float* in, float* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y;
  float sum = 0;
  for (int i = -radius; i <= radius; ++i) {
    sum += in[min(max(y + i * step_y, 0), side - 1) * side + min(max(x + i * step_x, 0), side - 1)];
  }
  out[y * side + x] = sum / (2 * radius + 1);
}

// Not inlined, as if it lay in a library of its own.
__attribute__((noinline)) void blur_frame(float* frame, float* workspace) {
  float* scratch = workspace;
  if (workspace == nullptr) check(cudaMalloc(&scratch, image_bytes));  // fault: blur_frame
  box_filter<1, 0><<<dim3(side / 256, side), 256>>>(frame, scratch);
  box_filter<0, 1><<<dim3(side / 256, side), 256>>>(scratch, frame);
  if (workspace == nullptr) check(cudaFree(scratch));
}

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv);
  float* frame = nullptr;
  float* workspace = nullptr;
  check(cudaMalloc(&frame, image_bytes));
  check(cudaMemset(frame, 0x3c, image_bytes));
  if (arguments.fixed) check(cudaMalloc(&workspace, image_bytes));

  for (StepTimer timer{arguments}; timer.running();) blur_frame(frame, workspace);
}
