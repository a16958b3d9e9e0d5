#pragma once

#include <array>
#include <vector>

#include "model/event_source.hpp"

namespace gpuwhy::recording {

/// What thinning keeps or drops as one: a trace window, or some steps of a long one.
struct TracePiece {
  Interval time;                ///< On the host.
  Correlation last_launch = 0;  ///< It holds the launches after those of the piece before.
  std::uint64_t launches = 0;
  std::int64_t lost_calls = 0;  ///< Its operations outside graphs, less the calls that launch such.
  std::uint64_t rows = 0;
  std::array<std::uint32_t, 16> kernel_mix{};  ///< Operations, by a hash of their name.
  bool follows_pause = false;
  bool is_kept = false;
  bool begins_window = false;  ///< Even if the piece before it is kept too.
};

/// One process's pieces, in order. The last one is open, and may be empty.
struct ProcessPieces {
  std::vector<TracePiece> all{{.time = all_time}};

  /// The last piece that begins no later than `time`.
  std::size_t begun_by(Nanos time) const;
  /// The piece of a launch whose call or operation starts at `time`.
  std::size_t of_launch(Correlation launch, Nanos time) const;
};

/// Finds the piece of each row of one table, in the order of the rows.
class PieceFinder {
 public:
  explicit PieceFinder(const std::vector<ProcessPieces>& processes)
      : processes_{processes}, last_(processes.size()) {}

  std::optional<std::size_t> operator()(const GpuOp& op);
  std::optional<std::size_t> operator()(const HostCall& call) const;
  /// Nothing for a row between two trace windows.
  template <class Row>
  std::optional<std::size_t> operator()(const Row& row) const {
    return at(row.process, row.start);
  }

 private:
  std::optional<std::size_t> at(ProcessId process, Nanos time) const;

  const std::vector<ProcessPieces>& processes_;
  std::vector<std::size_t> last_;
};

/// The tables of which a trace window has many rows.
template <class Row>
concept IsTraceDetail = std::is_same_v<Row, GpuOp> || std::is_same_v<Row, HostCall> ||
    std::is_same_v<Row, Range> || std::is_same_v<Row, Dependency> ||
    std::is_same_v<Row, CheckedUpload> || std::is_same_v<Row, CollectiveCall>;

/// By process. Long windows are cut into pieces of at most about `most_ops` operations.
std::vector<ProcessPieces> cut_into_pieces(const EventSource& source, std::uint64_t most_ops);

}  // namespace gpuwhy::recording
