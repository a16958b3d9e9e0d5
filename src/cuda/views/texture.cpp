#include "gpuwhy/texture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "cuda/context.hpp"
#include "cuda/views/release.hpp"
#include "gpuwhy/error.hpp"
#include "model/texel_formats.hpp"
#include "model/view_rules.hpp"
#include "vendor/cuda_array_api.hpp"

namespace gpuwhy {
namespace {

bool yields_integers(ViewFormat format, const SamplerOptions& sampler) {
  if (format == ViewFormat::none || format > ViewFormat::sint32x4) return false;
  return sampler.read_as_integer || format >= ViewFormat::uint32x1;
}

/// Why the GPU would not do what the options say, or nothing. The driver lets most of these pass.
std::optional<std::string> sampler_fault(const ArrayShape& array, ViewFormat format,
                                         const SamplerOptions& sampler) {
  const bool filters =
      sampler.filter == FilterMode::linear || sampler.mipmap_filter == FilterMode::linear;
  if (filters && yields_integers(format, sampler)) {
    return fmt::format("a linear filter needs floats, but {} is read as integers",
                       format_name(format));
  }
  if (!sampler.normalized_coordinates) {
    if (array.levels > 0) return "a mipmapped array needs normalized coordinates";
    for (const AddressMode mode : sampler.address) {
      if (mode == AddressMode::wrap || mode == AddressMode::mirror) {
        return "wrap and mirror need normalized coordinates";
      }
    }
  }
  if (sampler.seamless_cubemap && !array.cubemap) return "seamless_cubemap needs a cubemap";
  if (!std::islessequal(sampler.min_level, sampler.max_level)) {
    return fmt::format("min_level, {}, is not at or below max_level, {}", sampler.min_level,
                       sampler.max_level);
  }
  return std::nullopt;
}

CUDA_TEXTURE_DESC sampler_descriptor(const ArrayShape& array, const SamplerOptions& sampler) {
  CUDA_TEXTURE_DESC descriptor{};
  for (std::size_t axis = 0; axis < sampler.address.size(); ++axis) {
    descriptor.addressMode[axis] = static_cast<CUaddress_mode>(sampler.address[axis]);
  }
  descriptor.filterMode = static_cast<CUfilter_mode>(sampler.filter);
  descriptor.mipmapFilterMode = static_cast<CUfilter_mode>(sampler.mipmap_filter);
  if (sampler.normalized_coordinates) descriptor.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (sampler.read_as_integer) descriptor.flags |= CU_TRSF_READ_AS_INTEGER;
  if (sampler.seamless_cubemap) descriptor.flags |= CU_TRSF_SEAMLESS_CUBEMAP;
  // The driver refuses an sRGB array without the flag.
  if (sampler.srgb || is_srgb(array.format)) descriptor.flags |= CU_TRSF_SRGB;
  descriptor.maxAnisotropy = sampler.max_anisotropy;
  descriptor.mipmapLevelBias = sampler.level_bias;
  descriptor.minMipmapLevelClamp = sampler.min_level;
  descriptor.maxMipmapLevelClamp = sampler.max_level;
  std::copy(sampler.border_color.begin(), sampler.border_color.end(), descriptor.borderColor);
  return descriptor;
}

CUDA_RESOURCE_DESC resource_descriptor(const ArrayRef& array) {
  CUDA_RESOURCE_DESC descriptor{};
  if (array.mipmapped_handle() != nullptr) {
    descriptor.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    descriptor.res.mipmap.hMipmappedArray = array.mipmapped_handle();
  } else {
    descriptor.resType = CU_RESOURCE_TYPE_ARRAY;
    descriptor.res.array.hArray = array.handle();
  }
  return descriptor;
}

}  // namespace

Texture::Texture(const ArrayRef& array, const std::optional<ResourceView>& view,
                 const SamplerOptions& sampler)
    : context_{array.context()} {
  const ArrayShape& shape = array.shape();
  ResourceView named = view.value_or(ResourceView{});
  // The driver refuses `none`, although its manual gives it this meaning.
  if (named.format == ViewFormat::none) named.format = own_view_format(shape);
  if (view) require_valid_view(shape, named);
  if (const auto fault = sampler_fault(shape, named.format, sampler)) {
    throw InputError{"invalid sampler: " + *fault};
  }

  const ContextScope scope{context_};
  const CUDA_RESOURCE_DESC resource = resource_descriptor(array);
  const CUDA_TEXTURE_DESC sampling = sampler_descriptor(shape, sampler);
  const auto driver_view = std::bit_cast<CUDA_RESOURCE_VIEW_DESC>(named);
  check_cuda(
      array_api().create_texture(&handle_, &resource, &sampling, view ? &driver_view : nullptr),
      "create the texture");
}

Texture::Texture(Texture&& other) noexcept
    : context_{std::exchange(other.context_, nullptr)}, handle_{std::exchange(other.handle_, 0)} {}

Texture& Texture::operator=(Texture&& other) noexcept {
  Texture taken{std::move(other)};
  std::swap(context_, taken.context_);
  std::swap(handle_, taken.handle_);
  return *this;
}

Texture::~Texture() {
  release_in(context_, [&] { array_api().destroy_texture(handle_); });
}

}  // namespace gpuwhy
