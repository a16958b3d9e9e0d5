#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "model/events.hpp"

/// What an imported trace may ask for, beside the format's limits. docs/importing.md lists them.
namespace gpuwhy::recording {

constexpr std::uint64_t max_input_bytes = std::uint64_t{64} << 30;  ///< After decompression.
constexpr std::uint64_t max_compression_ratio = 500;                ///< Real traces reach about 50.
constexpr std::uint64_t bytes_at_any_ratio = 64 << 20;
constexpr std::uint64_t max_xspace_bytes = std::uint64_t{2} << 30;  ///< Protobuf writes no more.
constexpr std::size_t max_json_depth = 128;
constexpr std::size_t max_imported_events = 200'000'000;

/// An event this far from the middle of its trace has a time that was never filled in.
constexpr Nanos max_distance_in_trace = 7 * 24 * 3600 * second;

constexpr bool is_in_one_trace(Nanos one, Nanos other) {
  const auto distance = static_cast<std::uint64_t>(std::max(one, other)) -
                        static_cast<std::uint64_t>(std::min(one, other));
  return distance <= max_distance_in_trace;
}

}  // namespace gpuwhy::recording
