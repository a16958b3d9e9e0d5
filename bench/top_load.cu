// `top_load MODE` holds 2 GiB and does one kind of work until it is ended, or for a minute.
#include <mma.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr size_t gibibyte = size_t{1} << 30;

__global__ void spin(long long cycles) {
  for (const long long end = clock64() + cycles; clock64() < end;) {
  }
}

__global__ void multiply(float* out) {
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[4];
  wmma::fill_fragment(a, __float2half(out[threadIdx.x]));
  wmma::fill_fragment(b, __float2half(out[blockIdx.x]));
  for (int i = 0; i < 4; ++i) wmma::fill_fragment(sums[i], out[i]);
  for (int round = 0; round < 10'000; ++round) {
    for (auto& sum : sums) wmma::mma_sync(sum, a, b, sum);
  }
  for (int i = 0; i < 4; ++i) {
    wmma::store_matrix_sync(out + 256 * i, sums[i], 16, wmma::mem_row_major);
  }
}

__global__ void copy(const float4* from, float4* to, size_t count) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    to[i] = from[i];
  }
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

int main(int argc, char** argv) {
  const std::string mode = argc == 2 ? argv[1] : "";
  if (mode != "hold" && mode != "one-thread" && mode != "tensor" && mode != "memory") {
    std::fputs("usage: top_load hold|one-thread|tensor|memory\n", stderr);
    return 2;
  }
  int multiprocessors = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  float4* memory = nullptr;
  check(cudaMalloc(&memory, 2 * gibibyte));
  check(cudaMemset(memory, 0, 2 * gibibyte));
  constexpr size_t count = gibibyte / sizeof(float4);

  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  for (bool first = true; std::chrono::steady_clock::now() < end; first = false) {
    if (mode == "hold") usleep(10'000);
    if (mode == "one-thread") spin<<<1, 1>>>(20'000'000);
    if (mode == "tensor") multiply<<<4 * multiprocessors, 256>>>(&memory->x);
    for (int i = 0; mode == "memory" && i < 10; ++i) {
      copy<<<8 * multiprocessors, 256>>>(memory, memory + count, count);
    }
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    if (first) std::puts("ready"), std::fflush(stdout);
  }
}
