#pragma once

// Sees whether lines persist: after a flood of other data they still load faster than from DRAM.

#include <cuda_runtime.h>

#include <gpuwhy/gpuwhy.hpp>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw gpuwhy::DriverError{cudaGetErrorName(status)};
}

__global__ void read_all(const unsigned* words, unsigned* sink) {
  if (__ldcg(words + blockIdx.x * blockDim.x + threadIdx.x) != 0) *sink = 1;
}

// The words are 0, which the compiler cannot know, so each load waits for the last.
__global__ void time_loads(const unsigned* words, unsigned count, unsigned* cycles) {
  constexpr unsigned loads = 1000;
  unsigned word = 0;
  const long long start = clock64();
  for (unsigned i = 0; i < loads; ++i) word = __ldcg(words + i * 32 * 1021 % count + word);
  *cycles = (clock64() - start) / loads + word;
}

struct Zeros {
  std::size_t bytes;
  unsigned* words = nullptr;

  explicit Zeros(std::size_t size) : bytes{size} {
    check(cudaMalloc(&words, bytes));
    check(cudaMemset(words, 0, bytes));
    check(cudaDeviceSynchronize());
  }
  Zeros(const Zeros&) = delete;
  ~Zeros() { cudaFree(words); }

  static constexpr unsigned block = 256;
  unsigned blocks() const { return bytes / sizeof(unsigned) / block; }

  gpuwhy::AccessPolicyWindow window() const {
    return {words, bytes, 1, gpuwhy::AccessProperty::persisting, gpuwhy::AccessProperty::streaming};
  }
};

struct Probe {
  Zeros hot{2 << 20}, other{2 << 20}, flood{256 << 20}, result{4};

  void read(const Zeros& data, cudaStream_t stream) const {
    read_all<<<data.blocks(), Zeros::block, 0, stream>>>(data.words, result.words);
  }

  void touch(cudaStream_t stream) const { read(hot, stream); }

  /// One pass evicts ordinary lines. Several age out persisting ones too, if nothing reads them.
  void evict(int passes = 1) const {
    check(cudaDeviceSynchronize());
    for (int pass = 0; pass < passes; ++pass) read(flood, nullptr);
    check(cudaDeviceSynchronize());
  }

  /// Of one load from the hot buffer.
  unsigned cycles() const {
    check(cudaDeviceSynchronize());
    time_loads<<<1, 1>>>(hot.words, hot.bytes / sizeof(unsigned), result.words);
    unsigned mean = 0;
    check(cudaMemcpy(&mean, result.words, sizeof mean, cudaMemcpyDeviceToHost));
    return mean;
  }
};
