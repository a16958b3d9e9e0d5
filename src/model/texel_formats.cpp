#include "model/texel_formats.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdint>

namespace gpuwhy {
namespace {

struct ChannelType {
  ArrayFormat format;
  const char* name;
  std::size_t bytes;
};

// In the order of ViewFormat, which has 1, 2 and 4 channels of each.
constexpr std::array<ChannelType, 8> channel_types{{
    {ArrayFormat::uint8, "uint8", 1},
    {ArrayFormat::sint8, "sint8", 1},
    {ArrayFormat::uint16, "uint16", 2},
    {ArrayFormat::sint16, "sint16", 2},
    {ArrayFormat::uint32, "uint32", 4},
    {ArrayFormat::sint32, "sint32", 4},
    {ArrayFormat::float16, "float16", 2},
    {ArrayFormat::float32, "float32", 4},
}};

struct BlockType {
  ViewFormat view;
  const char* name;
  std::size_t bytes;
  unsigned channels;
};

// In the order of ArrayFormat.
constexpr std::array<BlockType, 14> block_types{{
    {ViewFormat::bc1, "bc1", 8, 4},
    {ViewFormat::bc1, "bc1_srgb", 8, 4},
    {ViewFormat::bc2, "bc2", 16, 4},
    {ViewFormat::bc2, "bc2_srgb", 16, 4},
    {ViewFormat::bc3, "bc3", 16, 4},
    {ViewFormat::bc3, "bc3_srgb", 16, 4},
    {ViewFormat::bc4, "bc4", 8, 1},
    {ViewFormat::bc4_signed, "bc4_signed", 8, 1},
    {ViewFormat::bc5, "bc5", 16, 2},
    {ViewFormat::bc5_signed, "bc5_signed", 16, 2},
    {ViewFormat::bc6h, "bc6h", 16, 3},
    {ViewFormat::bc6h_signed, "bc6h_signed", 16, 3},
    {ViewFormat::bc7, "bc7", 16, 4},
    {ViewFormat::bc7, "bc7_srgb", 16, 4},
}};

// Values of CUarray_format that ArrayFormat does not name.
constexpr ArrayFormat packed_10_10_10_2{0x50};
constexpr std::uint32_t first_normalized = 0xc0;
constexpr std::array normalized_types{ArrayFormat::uint8, ArrayFormat::uint16, ArrayFormat::sint8,
                                      ArrayFormat::sint16};

/// The formats UNORM_INT8X1 to SNORM_INT16X4 store plain integers.
ArrayFormat stored_format(ArrayFormat format) {
  const std::uint32_t index = (static_cast<std::uint32_t>(format) - first_normalized) / 3;
  return index < normalized_types.size() ? normalized_types.at(index) : format;
}

const BlockType& block_type(ArrayFormat format) {
  return block_types.at(static_cast<std::size_t>(format) -
                        static_cast<std::size_t>(ArrayFormat::bc1));
}

const BlockType* find_block_type(ViewFormat format) {
  for (const BlockType& type : block_types) {
    if (type.view == format) return &type;
  }
  return nullptr;
}

struct PlainTexel {
  ChannelType type;
  unsigned channels;
};

std::optional<PlainTexel> plain_texel(ViewFormat format) {
  if (format == ViewFormat::none || format >= ViewFormat::bc1) return std::nullopt;
  const auto index = static_cast<unsigned>(format) - 1;
  return PlainTexel{channel_types.at(index / 3), 1U << (index % 3)};
}

}  // namespace

std::string format_name(ViewFormat format) {
  if (format == ViewFormat::none) return "none";
  if (const BlockType* block = find_block_type(format)) return block->name;
  if (const auto texel = plain_texel(format)) {
    return fmt::format("{}x{}", texel->type.name, texel->channels);
  }
  return fmt::format("{:#x}", static_cast<std::uint32_t>(format));
}

std::string format_name(ArrayFormat format) {
  if (is_compressed(format)) return block_type(format).name;
  for (const ChannelType& type : channel_types) {
    if (type.format == format) return type.name;
  }
  return fmt::format("{:#x}", static_cast<std::uint32_t>(format));
}

std::string element_name(const ArrayShape& array) {
  const ViewFormat own = own_view_format(array);
  return own == ViewFormat::none ? format_name(array.format) : format_name(own);
}

std::optional<std::size_t> element_bytes(ViewFormat format) {
  if (const BlockType* block = find_block_type(format)) return block->bytes;
  if (const auto texel = plain_texel(format)) return texel->type.bytes * texel->channels;
  return std::nullopt;
}

std::optional<std::size_t> element_bytes(const ArrayShape& array) {
  if (is_compressed(array.format)) return block_type(array.format).bytes;
  if (array.format == packed_10_10_10_2) return 4;
  return element_bytes(own_view_format(array));
}

ViewFormat own_view_format(const ArrayShape& array) {
  for (std::uint32_t value = 1; const auto texel = plain_texel(ViewFormat{value}); ++value) {
    if (texel->type.format == stored_format(array.format) && texel->channels == array.channels) {
      return ViewFormat{value};
    }
  }
  return ViewFormat::none;
}

unsigned compressed_channels(ArrayFormat format) { return block_type(format).channels; }

}  // namespace gpuwhy
