#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "gpuwhy/resource_view.hpp"

namespace gpuwhy {

/// Texels along each side of a compressed block.
inline constexpr std::size_t block_side = 4;

constexpr std::size_t blocks_for(std::size_t texels) {
  return texels / block_side + (texels % block_side != 0 ? 1 : 0);
}

constexpr bool is_compressed(ViewFormat format) {
  return format >= ViewFormat::bc1 && format <= ViewFormat::bc7;
}

constexpr bool is_compressed(ArrayFormat format) {
  return format >= ArrayFormat::bc1 && format <= ArrayFormat::bc7_srgb;
}

constexpr bool is_srgb(ArrayFormat format) {
  return format == ArrayFormat::bc1_srgb || format == ArrayFormat::bc2_srgb ||
         format == ArrayFormat::bc3_srgb || format == ArrayFormat::bc7_srgb;
}

/// The enumerator's name, or the number of a value that has none.
std::string format_name(ViewFormat format);
std::string format_name(ArrayFormat format);

/// "uint8x4", or "bc7" for an array that is compressed itself.
std::string element_name(const ArrayShape& array);

/// The size of a texel or a compressed block; nothing for `none`, YUV and unknown formats.
std::optional<std::size_t> element_bytes(ViewFormat format);
std::optional<std::size_t> element_bytes(const ArrayShape& array);

/// The view format that reads the elements as they are; `none` if there is no such format.
ViewFormat own_view_format(const ArrayShape& array);

/// The channel count that the driver demands of a compressed array.
unsigned compressed_channels(ArrayFormat format);

}  // namespace gpuwhy
