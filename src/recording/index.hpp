#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "model/catalog.hpp"
#include "recording/format.hpp"
#include "recording/read_progress.hpp"

namespace gpuwhy::recording {

struct ChunkLocation {
  Nanos least_start = 0;
  std::uint64_t offset = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison.
  auto operator<=>(const ChunkLocation&) const = default;
};

/// What one pass over a recording finds.
struct Index {
  Catalog catalog;
  std::uint64_t file_bytes = 0;
  NameId lost_name = 0;  ///< For rows whose name was in a damaged chunk.
  std::array<std::vector<ChunkLocation>, table_count> chunks;  ///< Intact ones, in order.
  std::vector<Hole> damage;                                    ///< In order of start.
};

/// Throws InputError, which does not name the file, for a format version that it cannot read.
Index build_index(int descriptor, const ReadProgress& progress);

}  // namespace gpuwhy::recording
