// An N-body simulation that stays on the GPU and fills it. Tensor cores do not apply.
#include <random>
#include <vector>

#include "step_timer.hpp"

constexpr int bodies = 1 << 18;
constexpr int threads = 256;
constexpr float dt = 1e-3f;

__global__ void accelerate(const float4* positions, float4* velocities) {
  __shared__ float4 tile[threads];
  const int body = blockIdx.x * threads + threadIdx.x;
  const float4 self = positions[body];
  float3 pull{};
  for (int first = 0; first < bodies; first += threads) {
    tile[threadIdx.x] = positions[first + threadIdx.x];
    __syncthreads();
    for (const float4& other : tile) {
      const float3 d{other.x - self.x, other.y - self.y, other.z - self.z};
      const float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 1e-4f);
      const float strength = other.w * inverse * inverse * inverse;
      pull = {pull.x + d.x * strength, pull.y + d.y * strength, pull.z + d.z * strength};
    }
    __syncthreads();
  }
  float4& v = velocities[body];
  v = {v.x + dt * pull.x, v.y + dt * pull.y, v.z + dt * pull.z, 0};
}

__global__ void drift(float4* positions, const float4* velocities) {
  const int body = blockIdx.x * threads + threadIdx.x;
  const float4 v = velocities[body];
  float4& p = positions[body];
  p = {p.x + dt * v.x, p.y + dt * v.y, p.z + dt * v.z, p.w};
}

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv);
  std::mt19937 random;
  std::normal_distribution<float> normal;
  std::vector<float4> cloud(bodies);
  for (float4& body : cloud) body = {normal(random), normal(random), normal(random), 1.0f / bodies};

  constexpr size_t bytes = bodies * sizeof(float4);
  float4* positions = nullptr;
  float4* velocities = nullptr;
  check(cudaMalloc(&positions, bytes));
  check(cudaMalloc(&velocities, bytes));
  check(cudaMemcpy(positions, cloud.data(), bytes, cudaMemcpyHostToDevice));
  check(cudaMemset(velocities, 0, bytes));

  for (StepTimer timer{arguments}; timer.running();) {
    accelerate<<<bodies / threads, threads>>>(positions, velocities);
    drift<<<bodies / threads, threads>>>(positions, velocities);
  }
}
