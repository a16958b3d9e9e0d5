#include "tracer/streams/fingerprint.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "tracer/scramble.hpp"

namespace gpuwhy {
namespace {

// The cost is mostly for each page that is touched, and little for each byte.
constexpr std::size_t buffer_parts = 32;
constexpr std::size_t piece_count = buffer_parts + 2;
constexpr std::size_t piece_bytes = 512;

}  // namespace

std::optional<Fingerprint> take_fingerprint(HostBuffer buffer, std::uint64_t seed) {
  if (buffer.bytes < Fingerprint::least_bytes) return std::nullopt;
  const auto piece_at = [&](std::size_t offset) {
    return iovec{reinterpret_cast<void*>(buffer.address + offset), piece_bytes};
  };
  std::array<iovec, piece_count> pieces{piece_at(0), piece_at(buffer.bytes - piece_bytes)};
  const std::size_t pieces_per_part = buffer.bytes / buffer_parts / piece_bytes;
  for (std::size_t part = 0; part < buffer_parts; ++part) {
    const std::size_t chosen = scrambled(seed * buffer_parts + part) % pieces_per_part;
    pieces[2 + part] = piece_at((part * pieces_per_part + chosen) * piece_bytes);
  }

  // Not on the stack, which is the job's and may be small.
  const auto sample = std::make_unique<std::array<char, piece_count * piece_bytes>>();
  const iovec into{sample->data(), sample->size()};
  if (::process_vm_readv(::getpid(), &into, 1, pieces.data(), pieces.size(), 0) !=
      static_cast<ssize_t>(sample->size())) {
    return std::nullopt;
  }

  std::array<std::size_t, piece_count> hashes{};
  std::size_t whole = 0;
  for (std::size_t i = 0; i < piece_count; ++i) {
    hashes[i] = std::hash<std::string_view>{}({sample->data() + i * piece_bytes, piece_bytes});
    whole = whole * 0x9E3779B97F4A7C15 + hashes[i];
  }
  std::sort(hashes.begin(), hashes.end());
  const auto distinct = std::unique(hashes.begin(), hashes.end()) - hashes.begin();
  return Fingerprint{seed, whole, 2 * static_cast<std::size_t>(distinct) > piece_count};
}

}  // namespace gpuwhy
