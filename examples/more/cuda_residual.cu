// Relaxes an electric potential, and asks the GPU after every sweep whether it has converged.
#include <utility>

#include "../step_timer.hpp"

constexpr int side = 3072;
constexpr int most_sweeps = 200;
constexpr float tolerance = 1e-5f;

__global__ void jacobi_sweep(const float* now, float* next, float voltage, int* unconverged) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int at = y * side + x;
  float value = x == 0 ? voltage : 0.0f;
  if (x > 0 && y > 0 && x < side - 1 && y < side - 1) {
    value = 0.25f * (now[at - 1] + now[at + 1] + now[at - side] + now[at + side]);
  }
  next[at] = value;
  const int moved = __syncthreads_count(fabsf(value - now[at]) > tolerance);
  if (moved > 0 && threadIdx.x == 0 && threadIdx.y == 0) atomicAdd(unconverged, moved);
}

struct Field {
  float* now = nullptr;
  float* next = nullptr;
  int* unconverged = nullptr;
};

// Not inlined, since with no NVTX range its name is all that a report can blame.
[[gnu::noinline]] bool has_converged(const Field& field) {
  int cells = 0;
  const auto to_host = cudaMemcpyDeviceToHost;
  check(cudaMemcpy(&cells, field.unconverged, sizeof cells, to_host));  // fault: has_converged
  return cells == 0;
}

int relax(Field& field, float voltage, int sweeps_between_checks) {
  const dim3 block{64, 4};
  const dim3 grid{side / block.x, side / block.y};
  for (int sweep = 1; sweep <= most_sweeps; ++sweep) {
    check(cudaMemsetAsync(field.unconverged, 0, sizeof(int)));
    jacobi_sweep<<<grid, block>>>(field.now, field.next, voltage, field.unconverged);
    std::swap(field.now, field.next);
    if (sweep % sweeps_between_checks == 0 && has_converged(field)) return sweep;
  }
  return most_sweeps;
}

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv);
  constexpr size_t bytes = sizeof(float) * side * side;
  Field field;
  check(cudaMalloc(&field.now, bytes));
  check(cudaMalloc(&field.next, bytes));
  check(cudaMalloc(&field.unconverged, sizeof(int)));
  check(cudaMemset(field.now, 0, bytes));

  float voltage = 0;
  int sweeps = 0;
  for (StepTimer timer{arguments}; timer.running();) {
    voltage += 1;
    sweeps += relax(field, voltage, arguments.fixed ? 50 : 1);
  }
  std::printf("%d sweeps to ramp up to %.0f V\n", sweeps, voltage);
}
