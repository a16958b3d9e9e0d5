#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "gpuwhy/array.hpp"
#include "gpuwhy/resource_view.hpp"

namespace gpuwhy {

enum class AddressMode : std::uint32_t { wrap, clamp, mirror, border };
enum class FilterMode : std::uint32_t { point, linear };

struct SamplerOptions {
  std::array<AddressMode, 3> address{AddressMode::clamp, AddressMode::clamp, AddressMode::clamp};
  FilterMode filter = FilterMode::point;
  FilterMode mipmap_filter = FilterMode::point;
  bool normalized_coordinates = true;  ///< From 0 to 1, rather than in texels.
  bool read_as_integer = false;        ///< Otherwise 8- and 16-bit integers are scaled to floats.
  bool srgb = false;                   ///< Converts 8-bit, BC1 to BC3 and BC7 colours to linear.
  bool seamless_cubemap = false;
  std::uint32_t max_anisotropy = 1;
  float level_bias = 0;
  float min_level = 0;  ///< Both clamps count from the view's first level.
  float max_level = 1000;
  std::array<float, 4> border_color{};

  bool operator==(const SamplerOptions&) const = default;
};

/// Owns a texture object. The array must outlive it, and both the kernels that sample it.
class Texture {
 public:
  /// With no view, the texture sees all of the array in its own format.
  /// Throws InputError with the rule that the view or the sampler breaks.
  explicit Texture(const ArrayRef& array, const std::optional<ResourceView>& view = std::nullopt,
                   const SamplerOptions& sampler = {});
  Texture(Texture&& other) noexcept;
  Texture& operator=(Texture&& other) noexcept;
  ~Texture();

  /// A cudaTextureObject_t, which is also a CUtexObject: pass it to a kernel.
  unsigned long long handle() const { return handle_; }

 private:
  CUctx_st* context_ = nullptr;
  unsigned long long handle_ = 0;
};

}  // namespace gpuwhy
