#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/catalog.hpp"
#include "recording/format.hpp"

namespace gpuwhy::recording {

/// Follows a pass over a recording, and works out what its damaged parts held.
class Losses {
 public:
  /// Bytes without a readable header. `whole_until` is what the catalog said before them.
  void skip_bytes(std::uint64_t count, std::optional<Nanos> whole_until);

  void pass_chunk(const ChunkHeader& header, bool intact);

  bool any() const { return bytes_ > 0 || trace_rows_ > 0; }
  Note note() const;

  /// For each process, since any of them may have had rows there. In order of start.
  std::vector<Hole> holes(const Catalog& catalog) const;

 private:
  void open_gap(std::uint64_t rows);

  std::uint64_t bytes_ = 0;
  std::uint64_t trace_rows_ = 0;
  std::uint64_t other_rows_ = 0;
  std::vector<Hole> spans_;

  std::uint64_t expected_trace_rows_ = 0;
  Nanos latest_end_ = 0;
  std::optional<Nanos> last_ops_start_;
  std::optional<Nanos> last_calls_start_;
  std::optional<Nanos> whole_until_;
  /// Rows whose header is lost too, until the chunks after them show how far they can reach.
  std::optional<Hole> gap_;
  bool gap_awaits_ops_ = false;
  bool gap_awaits_calls_ = false;
};

}  // namespace gpuwhy::recording
