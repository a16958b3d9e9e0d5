// Reads texels back through a texture of any kind.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <gpuwhy/texture.hpp>
#include <stdexcept>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorName(status)};
}

inline std::size_t halved(std::size_t size, unsigned level) {
  return std::max<std::size_t>(size >> level, 1);
}

struct Point {
  float x = 0, y = 0, z = 0;
  int layer = 0;
  float level = 0;
};

using Texel = std::array<float, 4>;

__global__ void fetch_texels(cudaTextureObject_t texture, gpuwhy::ArrayShape shape,
                             const Point* points, unsigned count, float4* texels) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) return;
  const auto [x, y, z, layer, level] = points[index];
  float4& texel = texels[index];
  if (shape.cubemap) {
    texel = shape.layers ? texCubemapLayeredLod<float4>(texture, x, y, z, layer, level)
                         : texCubemapLod<float4>(texture, x, y, z, level);
  } else if (shape.layers) {
    texel = shape.height ? tex2DLayeredLod<float4>(texture, x, y, layer, level)
                         : tex1DLayeredLod<float4>(texture, x, layer, level);
  } else if (shape.depth) {
    texel = tex3DLod<float4>(texture, x, y, z, level);
  } else {
    texel =
        shape.height ? tex2DLod<float4>(texture, x, y, level) : tex1DLod<float4>(texture, x, level);
  }
}

template <class Value>
Value* pinned(std::size_t count) {
  Value* values = nullptr;
  check(cudaMallocHost(&values, count * sizeof(Value)));
  return values;
}

/// Integers come back as the bits of the floats. `shape` only tells the kind of texture.
inline std::vector<Texel> fetch(const gpuwhy::Texture& texture, const gpuwhy::ArrayShape& shape,
                                const std::vector<Point>& points, cudaStream_t stream = nullptr) {
  constexpr std::size_t most = 1 << 17;
  static Point* const from = pinned<Point>(most);
  static Texel* const to = pinned<Texel>(most);
  if (points.size() > most) throw std::length_error{"too many points"};
  std::copy(points.begin(), points.end(), from);
  fetch_texels<<<(points.size() + 127) / 128, 128, 0, stream>>>(
      texture.handle(), shape, from, points.size(), reinterpret_cast<float4*>(to));
  check(cudaGetLastError());
  check(cudaStreamSynchronize(stream));
  return {to, to + points.size()};
}

/// The centres of one layer's texels at a level of `image`, in storage order, within a texture of
/// `width` by `height` texels at level 0. The points ask for `level - first_level`.
inline std::vector<Point> centres(const gpuwhy::ArrayShape& image, std::size_t width,
                                  std::size_t height, unsigned level, int layer,
                                  unsigned first_level = 0) {
  std::vector<Point> points;
  const std::size_t slices = image.cubemap ? 6 : halved(image.depth, level);
  const float asked = level - first_level;
  for (std::size_t z = 0; z < slices; ++z) {
    for (std::size_t y = 0; y < halved(image.height, level); ++y) {
      for (std::size_t x = 0; x < halved(image.width, level); ++x) {
        const float u = (x + 0.5F) / halved(width, level);
        const float v = (y + 0.5F) / halved(height, level);
        const float s = 2 * u - 1, t = 2 * v - 1;
        const float faces[6][3]{{1, -t, -s}, {-1, -t, s}, {s, 1, t},
                                {s, -1, -t}, {s, -t, 1},  {-s, -t, -1}};
        points.push_back(image.cubemap ? Point{faces[z][0], faces[z][1], faces[z][2], layer, asked}
                                       : Point{u, v, (z + 0.5F) / slices, layer, asked});
      }
    }
  }
  return points;
}
