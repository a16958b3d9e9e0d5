#pragma once

// The five workloads of the L2 benchmark. Their sizes follow the cache's, so that they pose the
// same problem on every card.

#include <cuda_runtime.h>

#include <cmath>
#include <functional>
#include <gpuwhy/gpuwhy.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw gpuwhy::DriverError{cudaGetErrorString(status)};
}

struct Workload {
  /// The buffer that a programmer would pick comes first.
  std::vector<gpuwhy::MemoryRange> buffers;
  std::vector<std::string> buffer_names;
  std::function<void()> run;
  std::vector<std::shared_ptr<void>> memory;

  /// Zeroed memory, which is offered for a window if it has a name.
  template <class T>
  T* allocate(std::size_t count, const char* name = nullptr) {
    T* data = nullptr;
    check(cudaMalloc(&data, count * sizeof(T)));
    memory.emplace_back(data, cudaFree);
    check(cudaMemset(data, 0, count * sizeof(T)));
    if (name != nullptr) {
      buffers.push_back({data, count * sizeof(T)});
      buffer_names.emplace_back(name);
    }
    return data;
  }
};

constexpr unsigned block = 256;
inline unsigned blocks(std::size_t threads) { return (threads + block - 1) / block; }
__device__ inline unsigned thread_index() { return blockIdx.x * block + threadIdx.x; }

__device__ inline float uniform(unsigned seed) {
  for (int round = 0; round < 3; ++round) seed = (seed ^ seed >> 16) * 0x45d9f3bU + 1;
  return (seed >> 8) / 16777216.0F;
}

__global__ void fill_noise(float* values, unsigned count) {
  if (const unsigned i = thread_index(); i < count) values[i] = uniform(i);
}

/// Indices below `range`: uniform, or by Zipf's law with the lowest the most frequent.
__global__ void fill_indices(unsigned* indices, unsigned count, unsigned range, bool zipf) {
  const unsigned i = thread_index();
  if (i >= count) return;
  const float place = zipf ? powf(range, uniform(i)) - 1 : uniform(i) * range;
  indices[i] = min(static_cast<unsigned>(place), range - 1);
}

inline float* noise(Workload& work, unsigned count, const char* name = nullptr) {
  float* values = work.allocate<float>(count, name);
  fill_noise<<<blocks(count), block>>>(values, count);
  return values;
}

__global__ void gather(const float* table, const unsigned* indices, float* out, unsigned count) {
  if (const unsigned i = thread_index(); i < count) out[i] = table[indices[i]];
}

inline Workload gather_case(cudaStream_t stream, std::size_t cache_bytes) {
  Workload work;
  const unsigned entries = cache_bytes / 2 / sizeof(float), count = cache_bytes / 6;
  const float* table = noise(work, entries, "table");
  auto* indices = work.allocate<unsigned>(count, "indices");
  auto* out = work.allocate<float>(count, "output");
  fill_indices<<<blocks(count), block>>>(indices, count, entries, false);
  work.run = [=] { gather<<<blocks(count), block, 0, stream>>>(table, indices, out, count); };
  return work;
}

constexpr unsigned bag_size = 16, row_floats = 128;

/// One warp sums one bag of rows.
__global__ void sum_bags(const float4* table, const unsigned* rows, float4* out) {
  const unsigned i = thread_index();
  float4 sum{};
  for (unsigned entry = 0; entry < bag_size; ++entry) {
    const float4 part = table[rows[i / 32 * bag_size + entry] * 32 + i % 32];
    sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.w + part.w};
  }
  out[i] = sum;
}

inline Workload embedding_case(cudaStream_t stream, std::size_t cache_bytes) {
  constexpr unsigned bags = 1 << 16, batches = 16, lookups = bags * bag_size;
  Workload work;
  const unsigned table_rows = 8 * cache_bytes / (row_floats * sizeof(float));
  const auto* table = reinterpret_cast<float4*>(noise(work, table_rows * row_floats, "table"));
  auto* out = work.allocate<float4>(bags * 32, "output");
  auto* rows = work.allocate<unsigned>(batches * lookups);
  fill_indices<<<blocks(batches * lookups), block>>>(rows, batches * lookups, table_rows, true);
  work.run = [=, batch = 0U]() mutable {
    sum_bags<<<blocks(bags * 32), block, 0, stream>>>(table, rows + batch++ % batches * lookups,
                                                      out);
  };
  return work;
}

/// Poisson's equation on a square, with the matrix in ELLPACK form.
struct Solver {
  static constexpr unsigned row_entries = 5, iterations = 3, grid = 1024;
  unsigned side, n;
  float *x, *r, *p, *q, *values;
  unsigned* columns;
  const float* b;
  float *rr, *pq;  ///< The two dot products of each iteration.
};

template <class Term>
__device__ void sum_over_rows(const Solver& s, float* total, Term term) {
  __shared__ float of_block;
  if (threadIdx.x == 0) of_block = 0;
  __syncthreads();
  float sum = 0;
  for (unsigned i = thread_index(); i < s.n; i += Solver::grid * block) sum += term(i);
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0U, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(&of_block, sum);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, of_block);
}

__global__ void cg_matrix(Solver s) {
  const unsigned i = thread_index();
  if (i >= s.n) return;
  const unsigned columns[]{i, i - 1, i + 1, i - s.side, i + s.side};
  const bool inside[]{true, i % s.side > 0, i % s.side + 1 < s.side, i >= s.side, i + s.side < s.n};
  for (unsigned k = 0; k < Solver::row_entries; ++k) {
    s.columns[k * s.n + i] = inside[k] ? columns[k] : i;
    s.values[k * s.n + i] = k == 0 ? 4 : inside[k] ? -1 : 0;
  }
}

__global__ void cg_start(Solver s) {
  sum_over_rows(s, s.rr, [&](unsigned i) {
    const float b = s.b[i];
    s.x[i] = 0;
    s.r[i] = s.p[i] = b;
    return b * b;
  });
}

__global__ void cg_multiply(Solver s, unsigned step) {
  sum_over_rows(s, s.pq + step, [&](unsigned i) {
    float q = 0;
    for (unsigned k = 0; k < Solver::row_entries; ++k) {
      q += s.values[k * s.n + i] * s.p[s.columns[k * s.n + i]];
    }
    s.q[i] = q;
    return q * s.p[i];
  });
}

__global__ void cg_advance(Solver s, unsigned step) {
  const float alpha = s.rr[step] / s.pq[step];
  sum_over_rows(s, s.rr + step + 1, [&](unsigned i) {
    const float x = s.x[i] + alpha * s.p[i], r = s.r[i] - alpha * s.q[i];
    s.x[i] = x;
    s.r[i] = r;
    return r * r;
  });
}

__global__ void cg_turn(Solver s, unsigned step) {
  const float beta = s.rr[step + 1] / s.rr[step];
  for (unsigned i = thread_index(); i < s.n; i += Solver::grid * block) {
    s.p[i] = s.r[i] + beta * s.p[i];
  }
}

inline Workload solver_case(cudaStream_t stream, std::size_t cache_bytes) {
  constexpr unsigned products = 2 * Solver::iterations + 1;
  Workload work;
  Solver s{};
  s.side = static_cast<unsigned>(std::sqrt(cache_bytes / 40)) / 32 * 32;
  s.n = s.side * s.side;
  s.p = work.allocate<float>(4 * s.n, "vectors");
  s.r = s.p + s.n;
  s.q = s.r + s.n;
  s.x = s.q + s.n;
  s.values = work.allocate<float>(2 * Solver::row_entries * s.n, "matrix");
  s.columns = reinterpret_cast<unsigned*>(s.values + Solver::row_entries * s.n);
  s.b = noise(work, s.n);
  s.pq = work.allocate<float>(products);
  s.rr = s.pq + Solver::iterations;
  cg_matrix<<<blocks(s.n), block>>>(s);
  work.run = [=] {
    check(cudaMemsetAsync(s.pq, 0, products * sizeof(float), stream));
    cg_start<<<Solver::grid, block, 0, stream>>>(s);
    for (unsigned step = 0; step < Solver::iterations; ++step) {
      cg_multiply<<<Solver::grid, block, 0, stream>>>(s, step);
      cg_advance<<<Solver::grid, block, 0, stream>>>(s, step);
      cg_turn<<<Solver::grid, block, 0, stream>>>(s, step);
    }
  };
  return work;
}

/// Each thread takes four cells of a row.
__global__ void jacobi(const float4* in, float4* out, unsigned width, unsigned height) {
  const unsigned i = thread_index() + width;
  if (i >= width * (height - 1)) return;
  const float4 here = in[i], up = in[i - width], down = in[i + width];
  out[i] = {(in[i - 1].w + here.y + up.x + down.x) / 4, (here.x + here.z + up.y + down.y) / 4,
            (here.y + here.w + up.z + down.z) / 4, (here.z + in[i + 1].x + up.w + down.w) / 4};
}

inline Workload stencil_case(cudaStream_t stream, std::size_t cache_bytes) {
  constexpr unsigned width = 1024;
  Workload work;
  const unsigned height = cache_bytes / 2 / (width * sizeof(float4));
  auto* even = reinterpret_cast<float4*>(noise(work, 4 * width * height, "first grid"));
  auto* odd = reinterpret_cast<float4*>(noise(work, 4 * width * height, "second grid"));
  work.run = [=] {
    jacobi<<<blocks(width * height), block, 0, stream>>>(even, odd, width, height);
    jacobi<<<blocks(width * height), block, 0, stream>>>(odd, even, width, height);
  };
  return work;
}

__global__ void scale(const float4* in, float4* out, unsigned count) {
  const unsigned i = thread_index();
  if (i < count) out[i] = {2 * in[i].x, 2 * in[i].y, 2 * in[i].z, 2 * in[i].w};
}

inline Workload stream_case(cudaStream_t stream, std::size_t cache_bytes) {
  Workload work;
  const unsigned count = 8 * cache_bytes / sizeof(float4);
  const auto* in = reinterpret_cast<float4*>(noise(work, 4 * count, "input"));
  auto* out = work.allocate<float4>(count, "output");
  work.run = [=] { scale<<<blocks(count), block, 0, stream>>>(in, out, count); };
  return work;
}
