// views [SIDE]
// The sampling rate and the memory of a SIDE x SIDE texture (16384 by default) in each view format,
// beside uint8x4 timed in turn with it. Prints a Markdown table. The GPU should be otherwise idle.
//
//   nvcc -std=c++20 -O2 -arch=native -Iinclude bench/views.cu -Lbuild/lib -lgpuwhy -o views

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <gpuwhy/gpuwhy.hpp>
#include <iostream>
#include <string>
#include <vector>

using gpuwhy::ViewFormat;

constexpr unsigned samples_per_thread = 16;
constexpr unsigned tile = 16;
constexpr int rounds = 7;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw gpuwhy::DriverError{cudaGetErrorString(status)};
}

__device__ unsigned scrambled(unsigned value) {
  for (int round = 0; round < 2; ++round) value = (value ^ value >> 16) * 0x45d9f3bU;
  return value ^ value >> 16;
}

// Noise, so that no hardware can compress the traffic.
__global__ void fill(unsigned* words) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  words[index] = scrambled(index);
}

/// Samples the texels under the grid in order, or as many from anywhere in the texture.
template <bool scattered>
__global__ void sample(cudaTextureObject_t texture, unsigned side, unsigned* sink) {
  const unsigned x = blockIdx.x * tile + threadIdx.x;
  unsigned mixed = 0;
#pragma unroll
  for (unsigned i = 0; i < samples_per_thread; ++i) {
    const unsigned y = (blockIdx.y * samples_per_thread + i) * tile + threadIdx.y;
    const unsigned place = scattered ? scrambled(y * side + x) : y << 16 | x;
    // Off the centre, so that a linear filter blends four texels.
    const float4 texel =
        tex2D<float4>(texture, (place & (side - 1)) + 0.75F, (place >> 16 & (side - 1)) + 0.75F);
    mixed += __float_as_uint(texel.x) ^ __float_as_uint(texel.y) ^ __float_as_uint(texel.z) ^
             __float_as_uint(texel.w);
  }
  if (mixed == side) *sink = mixed;
}

std::size_t free_bytes() {
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total));
  return free;
}

/// An array of 1, 2, 4, 8 or 16 bytes an element, whichever takes the view.
gpuwhy::Array noise_array(ViewFormat format, unsigned side, const unsigned* noise) {
  const std::size_t elements = format >= ViewFormat::bc1 ? side / 4 : side;
  for (const unsigned bytes : {1, 2, 4, 8, 16}) {
    const gpuwhy::ArrayShape shape{
        bytes < 8 ? gpuwhy::ArrayFormat::uint8 : gpuwhy::ArrayFormat::uint32,
        bytes < 8 ? bytes : bytes / 4, elements, elements};
    if (gpuwhy::validate_view(shape, {format, side, side})) continue;
    gpuwhy::Array array{shape};
    array.upload(noise, elements * elements * bytes);
    return array;
  }
  throw gpuwhy::InputError{"no array takes this format"};
}

bool can_filter(ViewFormat format) {
  return format < ViewFormat::uint32x1 || format > ViewFormat::sint32x4;
}

gpuwhy::Texture texture_of(const gpuwhy::Array& array, ViewFormat format) {
  const auto filter = can_filter(format) ? gpuwhy::FilterMode::linear : gpuwhy::FilterMode::point;
  return gpuwhy::Texture{
      array, array.view({format}), {.filter = filter, .normalized_coordinates = false}};
}

struct Stopwatch {
  unsigned side;
  unsigned* sink = nullptr;
  cudaEvent_t start = nullptr, stop = nullptr;

  explicit Stopwatch(unsigned texture_side) : side{texture_side} {
    check(cudaMalloc(&sink, sizeof *sink));
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
  }

  double gigasamples_per_s(const gpuwhy::Texture& texture, bool scattered) const {
    const auto kernel = scattered ? sample<true> : sample<false>;
    const unsigned rows = scattered ? side / 8 : side;  // Scattered samples are far slower.
    const dim3 grid{side / tile, rows / tile / samples_per_thread};
    // The first launch warms up, and keeps the GPU busy while the second is queued.
    kernel<<<grid, {tile, tile}>>>(texture.handle(), side, sink);
    check(cudaEventRecord(start));
    kernel<<<grid, {tile, tile}>>>(texture.handle(), side, sink);
    check(cudaGetLastError());
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    float ms = 0;
    check(cudaEventElapsedTime(&ms, start, stop));
    return 1e-6 * side * rows / ms;
  }
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

int main(int count, char** words) try {
  const unsigned side = count > 1 ? std::strtoul(words[1], nullptr, 10) : 16384;
  if (side < 4096 || side > 32768 || (side & (side - 1)) != 0) {
    throw gpuwhy::InputError{"SIDE must be 4096, 8192, 16384 or 32768"};
  }
  const std::size_t noise_words = std::size_t{4} * side * side;
  unsigned* noise = nullptr;
  check(cudaMalloc(&noise, noise_words * sizeof *noise));
  fill<<<noise_words / 256, 256>>>(noise);
  const gpuwhy::Array peer_array = noise_array(ViewFormat::uint8x4, side, noise);
  const gpuwhy::Texture peer = texture_of(peer_array, ViewFormat::uint8x4);
  const Stopwatch stopwatch{side};

  std::puts("| Format | Filter | MiB | In order, G/s | vs uint8x4 | Scattered, G/s | vs uint8x4 |");
  std::puts("|---|---|--:|--:|--:|--:|--:|");
  for (unsigned value = 1; ViewFormat{value} <= ViewFormat::bc7; ++value) {
    const ViewFormat format{value};
    const std::size_t before = free_bytes();
    const gpuwhy::Array array = noise_array(format, side, noise);
    const gpuwhy::Texture texture = texture_of(array, format);
    std::cout << "| " << format << (can_filter(format) ? " | linear | " : " | point | ")
              << ((before - free_bytes()) >> 20);
    for (const bool scattered : {false, true}) {
      std::vector<double> rates, ratios;
      for (int round = 0; round < rounds; ++round) {
        rates.push_back(stopwatch.gigasamples_per_s(texture, scattered));
        ratios.push_back(rates.back() / stopwatch.gigasamples_per_s(peer, scattered));
      }
      std::printf(" | %.1f | %.2f", median(rates), median(ratios));
    }
    std::puts(" |");
  }
} catch (const gpuwhy::Error& error) {
  std::cerr << "views: " << error.what() << '\n';
  return 2;
}
