#pragma once

#include <cstdint>
#include <functional>

namespace gpuwhy {

/// How far a file has been read.
struct ReadPosition {
  int pass = 0;  ///< 0 while the file is opened. Then each pass over a recording's operations.
  std::uint64_t bytes = 0;
  std::uint64_t total_bytes = 0;  ///< 0 for a pipe.
};

/// Called for each block that is read. May be empty.
using ReadProgress = std::function<void(const ReadPosition&)>;

/// When a recording's rows are checked. Only at opening can a report work around damage.
enum class RowCheck { at_opening, when_read };

}  // namespace gpuwhy
