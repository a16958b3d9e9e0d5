#include "gpuwhy/dds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <utility>

#include "cuda/views/dds_header.hpp"
#include "gpuwhy/error.hpp"
#include "model/array_geometry.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// Some writers of legacy files give every mip level 16 bytes, even a level of one 8-byte block.
std::size_t dds_level_padding(const DdsHeader& header, std::uint32_t level) {
  const bool may_pad = header.bytes < longest_dds_header && header.shape.levels > 0;
  return may_pad && dds_level_bytes(header.shape, level) == 8 ? 8 : 0;
}

std::size_t padded_dds_bytes(const DdsHeader& header) {
  std::size_t bytes = header.bytes + dds_data_bytes(header.shape);
  for (std::uint32_t level = 0; level < header.shape.levels; ++level) {
    bytes += face_count(header.shape) * dds_level_padding(header, level);
  }
  return bytes;
}

/// Data left over means that the header is wrong, and that the blocks would land in wrong places.
void check_dds_length(const DdsHeader& header, std::size_t file_bytes) {
  const ArrayShape& shape = header.shape;
  const std::size_t needed = header.bytes + dds_data_bytes(shape);
  if (file_bytes == needed) return;
  const std::string content =
      fmt::format("{}x{}{} {}, {}, {}", shape.width, shape.height,
                  shape.depth > 0 ? fmt::format("x{}", shape.depth) : "", format_name(shape.format),
                  format_count(level_count(shape), "level"),
                  format_count(layer_count(shape), shape.cubemap ? "cube" : "layer"));
  if (file_bytes > needed) {
    throw InputError{
        fmt::format("the DDS file goes on after the {} bytes that its header "
                    "accounts for ({})",
                    needed, content)};
  }
  throw InputError{
      fmt::format("the DDS file is cut: it has {} of the {} bytes that its header "
                  "promises ({})",
                  file_bytes, needed, content)};
}

/// A whole file's blocks, with no header or padding.
std::string dds_blocks(const DdsHeader& header, std::string file) {
  if (file.size() == padded_dds_bytes(header)) {
    std::size_t end = header.bytes;
    for (std::uint32_t face = 0; face < face_count(header.shape); ++face) {
      for (std::uint32_t level = 0; level < header.shape.levels; ++level) {
        end += dds_level_bytes(header.shape, level);
        file.erase(end, dds_level_padding(header, level));
      }
    }
  }
  check_dds_length(header, file.size());
  file.erase(0, header.bytes);
  return file;
}

/// Grows `bytes` to `size` or the file's end. In steps, so that a false size allocates nothing.
void read_up_to(std::ifstream& file, std::string& bytes, std::size_t size) {
  constexpr std::size_t step = 1 << 20;
  while (file && bytes.size() < size) {
    const std::size_t had = bytes.size();
    bytes.resize(std::min(size, had + step));
    file.read(&bytes[had], static_cast<std::streamsize>(bytes.size() - had));
    if (file.bad()) throw InputError{error_text(errno)};
    bytes.resize(had + file.gcount());
  }
}

}  // namespace

DdsImage::DdsImage(ViewFormat format, const ArrayShape& shape, std::string blocks)
    : format_{format}, shape_{shape}, blocks_{std::move(blocks)} {}

DdsImage DdsImage::parse(std::string_view bytes) {
  const DdsHeader header = parse_dds_header(bytes);
  return {header.format, header.shape, dds_blocks(header, std::string{bytes})};
}

DdsImage DdsImage::read(const std::string& path) {
  try {
    std::ifstream file{path, std::ios::binary};
    if (!file) throw InputError{error_text(errno)};
    std::string bytes;
    read_up_to(file, bytes, longest_dds_header);
    const DdsHeader header = parse_dds_header(bytes);
    read_up_to(file, bytes, padded_dds_bytes(header) + 1);
    return {header.format, header.shape, dds_blocks(header, std::move(bytes))};
  } catch (const InputError& error) {
    throw InputError{fmt::format("{}: {}", printable(path), error.what())};
  }
}

bool DdsImage::srgb() const { return is_srgb(shape_.format); }

std::string_view DdsImage::blocks(std::uint32_t level, std::uint32_t layer,
                                  std::uint32_t face) const {
  if (level >= level_count(shape_) || layer >= layer_count(shape_) || face >= face_count(shape_)) {
    throw InputError{fmt::format(
        "the DDS image has no level {}, layer {}, face {}: its last are {}, {} and {}", level,
        layer, face, level_count(shape_) - 1, layer_count(shape_) - 1, face_count(shape_) - 1)};
  }
  const std::size_t chain = dds_chain_bytes(shape_, level_count(shape_));
  const std::size_t start =
      (layer * face_count(shape_) + face) * chain + dds_chain_bytes(shape_, level);
  return std::string_view{blocks_}.substr(start, dds_level_bytes(shape_, level));
}

}  // namespace gpuwhy
