#pragma once

#include <cstdint>
#include <optional>

namespace gpuwhy {

struct HostBuffer {
  std::uintptr_t address = 0;
  std::size_t bytes = 0;

  bool operator==(const HostBuffer&) const = default;
};

/// A hash of a buffer's two ends, and of one piece in each of 32 equal parts of it.
struct Fingerprint {
  /// Smaller buffers are not sampled: reading the pieces would take longer than their upload.
  static constexpr std::size_t least_bytes = 1 << 20;

  std::uint64_t seed = 0;  ///< Chooses the pieces.
  std::size_t hash = 0;
  bool is_varied = false;  ///< Unlike zeros or padding, which unrelated buffers share.

  bool operator==(const Fingerprint&) const = default;
};

/// Nothing if a piece cannot be read. The kernel does the reading, so a bad address cannot fault.
std::optional<Fingerprint> take_fingerprint(HostBuffer buffer, std::uint64_t seed);

}  // namespace gpuwhy
