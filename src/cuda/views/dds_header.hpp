#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gpuwhy/resource_view.hpp"

namespace gpuwhy {

/// The magic number and both headers. A file without the DX10 one has its data 20 bytes sooner.
inline constexpr std::size_t longest_dds_header = 148;

struct DdsHeader {
  ViewFormat format = ViewFormat::none;
  ArrayShape shape;  ///< Within the limits, so that no size computed from it overflows.
  std::size_t bytes = 0;
};

/// Reads the start of a file. Throws InputError with the cause.
DdsHeader parse_dds_header(std::string_view bytes);

/// The size of one level of one layer or face.
std::size_t dds_level_bytes(const ArrayShape& shape, std::uint32_t level);

/// The size of the first `levels` levels of one layer or face, which the file stores together.
std::size_t dds_chain_bytes(const ArrayShape& shape, std::uint32_t levels);

/// The size of everything after the header.
std::size_t dds_data_bytes(const ArrayShape& shape);

}  // namespace gpuwhy
