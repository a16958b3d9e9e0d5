#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "model/catalog.hpp"
#include "model/interval.hpp"
#include "recording/format.hpp"
#include "recording/read_progress.hpp"

namespace gpuwhy::recording {

struct ChunkLocation {
  Nanos least_start = 0;
  std::uint64_t offset = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison.
  auto operator<=>(const ChunkLocation&) const = default;
};

/// A chunk, with the small ones of its table that follow it. A week has millions of those.
struct IndexedChunk {
  ChunkLocation location;
  Nanos greatest_end = 0;
  std::uint32_t rows = 0;
};

/// What one pass over a recording finds.
struct Index {
  Catalog catalog;
  std::uint64_t file_bytes = 0;
  NameId lost_name = 0;  ///< For rows whose name was in a damaged chunk.
  std::map<TableNumber, std::vector<IndexedChunk>> chunks;        ///< Intact ones, in order.
  std::map<std::uint64_t, std::vector<std::uint32_t>> followers;  ///< Their distances in bytes.
  std::vector<Hole> damage;                                       ///< In order of start.

  std::vector<ChunkLocation> chunks_within(TableNumber table, Interval time) const;
};

/// Throws InputError, which does not name the file, for a format version that it cannot read.
Index build_index(int descriptor, const ReadProgress& progress,
                  RowCheck check = RowCheck::at_opening, std::uint64_t most_bytes = UINT64_MAX);

}  // namespace gpuwhy::recording
