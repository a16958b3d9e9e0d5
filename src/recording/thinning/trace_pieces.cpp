#include "recording/thinning/trace_pieces.hpp"

#include <utility>

#include "model/call_kind.hpp"

namespace gpuwhy::recording {
namespace {

/// These two are about what the tracer gives a window.
constexpr double steps_per_piece = 6;
constexpr double least_piece_ops = 2048;
/// A kernel that ran less often shows no rhythm.
constexpr std::uint64_t least_repeats = 16;
/// A window of up to this many pieces stays whole, since the tracer knew its steps.
constexpr std::size_t most_joined_pieces = 4;

/// By process: the launches of some steps. A step is no longer than the rarest kernel's period.
std::vector<std::uint64_t> piece_lengths(const EventSource& source, std::uint64_t most_ops) {
  struct Seen {
    std::vector<std::uint64_t> by_name;
    double ops = 0;
    double launches = 0;
    Correlation last = 0;
  };
  std::vector<Seen> seen(source.catalog().processes.size());
  for (Cursor ops{source.rows<GpuOp>()}; const GpuOp* op = ops.next();) {
    Seen& own = seen[op->process];
    if (op->name >= own.by_name.size()) own.by_name.resize(op->name + 1);
    ++own.by_name[op->name];
    ++own.ops;
    if (op->correlation != 0)
      own.launches += std::exchange(own.last, op->correlation) != op->correlation;
  }
  std::vector<std::uint64_t> lengths;
  lengths.reserve(seen.size());
  for (const Seen& own : seen) {
    double step_ops = 0;
    for (const std::uint64_t count : own.by_name) {
      // One whose period fits no piece belongs to some occasional work.
      if (count >= least_repeats && own.ops / double(count) <= double(most_ops))
        step_ops = std::max(step_ops, own.ops / double(count));
    }
    const double ops =
        std::max(least_piece_ops, std::min(steps_per_piece * step_ops, double(most_ops)));
    const double launches = own.ops > 0 ? ops * own.launches / own.ops : ops;
    lengths.push_back(std::uint64_t(std::max(steps_per_piece, launches)));
  }
  return lengths;
}

void begin_piece(std::vector<TracePiece>& pieces, Nanos start, bool follows_pause) {
  pieces.back().time.end = start = std::max(start, pieces.back().time.start);
  pieces.push_back({.time = {start, max_time}, .follows_pause = follows_pause});
}

/// Puts short windows together again, and joins the short rest of a long one to its last piece.
void join_pieces(std::vector<TracePiece>& pieces, std::uint64_t length) {
  std::vector<TracePiece> joined;
  for (std::size_t first = 0, end = 1; first < pieces.size(); first = end++) {
    while (end < pieces.size() && !pieces[end].follows_pause) ++end;
    for (std::size_t at = first; at < end; ++at) {
      const TracePiece& piece = pieces[at];
      const bool joins =
          (first > 0 && end - first <= most_joined_pieces) || piece.launches < length;
      if (at == first || !joins) {
        joined.push_back(piece);
        continue;
      }
      joined.back().time.end = piece.time.end;
      joined.back().last_launch = piece.last_launch;
      joined.back().launches += piece.launches;
    }
  }
  pieces = std::move(joined);
}

void find_pieces(const EventSource& source, const std::vector<std::uint64_t>& lengths,
                 std::vector<ProcessPieces>& processes) {
  std::vector<Correlation> paused_after(processes.size());
  std::vector<Nanos> launched_until(processes.size());
  Cursor holes{source.rows<Hole>()};
  const auto read_pauses = [&](Nanos until) {
    while (const Hole* hole = holes.next(until)) {
      if (!hole->is_pause()) continue;
      std::vector<TracePiece>& pieces = processes[hole->process].all;
      if (std::exchange(paused_after[hole->process], hole->correlation) != hole->correlation) {
        pieces.back().last_launch = hole->correlation;
        begin_piece(pieces, hole->start, true);
      }
      pieces.back().time.start = std::max(pieces.back().time.start, hole->end);
    }
  };
  for (Cursor calls{source.rows<HostCall>()}; const HostCall* call = calls.next();) {
    if (!submits_work(call->kind) || call->correlation == 0) continue;
    read_pauses(call->start);
    std::vector<TracePiece>& pieces = processes[call->process].all;
    if (pieces.back().launches >= lengths[call->process] &&
        is_later(call->correlation, pieces.back().last_launch))
      begin_piece(pieces, std::min(launched_until[call->process], call->start), false);
    TracePiece& piece = pieces.back();
    if (piece.launches++ == 0 || is_later(call->correlation, piece.last_launch))
      piece.last_launch = call->correlation;
    launched_until[call->process] = call->end;
  }
  read_pauses(max_time);
}

}  // namespace

std::size_t ProcessPieces::begun_by(Nanos time) const {
  const auto later =
      std::ranges::partition_point(all, [&](const auto& each) { return each.time.start <= time; });
  return std::size_t(std::max<std::ptrdiff_t>(0, later - all.begin() - 1));
}

std::size_t ProcessPieces::of_launch(Correlation launch, Nanos time) const {
  // Correlations wrap around, so the search begins near the time.
  std::size_t at = begun_by(time);
  while (at > 0 && !is_later(launch, all[at - 1].last_launch)) --at;
  while (at + 1 < all.size() && is_later(launch, all[at].last_launch)) ++at;
  return at;
}

std::optional<std::size_t> PieceFinder::operator()(const GpuOp& op) {
  // A migration or a node of a graph's loop goes with the work around it.
  std::size_t& last = last_[op.process];
  if (op.correlation != 0) last = processes_[op.process].of_launch(op.correlation, op.start);
  return last;
}

std::optional<std::size_t> PieceFinder::operator()(const HostCall& call) const {
  if (!submits_work(call.kind) || call.correlation == 0) return at(call.process, call.start);
  return processes_[call.process].of_launch(call.correlation, call.start);
}

std::optional<std::size_t> PieceFinder::at(ProcessId process, Nanos time) const {
  const std::size_t at = processes_[process].begun_by(time);
  return time <= processes_[process].all[at].time.end ? std::optional{at} : std::nullopt;
}

std::vector<ProcessPieces> cut_into_pieces(const EventSource& source, std::uint64_t most_ops) {
  std::vector<ProcessPieces> processes(source.catalog().processes.size());
  const std::vector<std::uint64_t> lengths = piece_lengths(source, most_ops);
  find_pieces(source, lengths, processes);
  for (std::size_t id = 0; id < processes.size(); ++id) join_pieces(processes[id].all, lengths[id]);
  for_each_table([&]<class Row>() {
    if constexpr (IsTraceDetail<Row>) {
      PieceFinder piece_of{processes};
      for (Cursor rows{source.rows<Row>()}; const Row* row = rows.next();) {
        const std::optional<std::size_t> at = piece_of(*row);
        if (!at) continue;
        TracePiece& piece = processes[row->process].all[*at];
        ++piece.rows;
        if constexpr (std::is_same_v<Row, GpuOp>) {
          ++piece.kernel_mix[row->name % piece.kernel_mix.size()];
          piece.lost_calls += !row->in_graph && row->correlation != 0;
        } else if constexpr (std::is_same_v<Row, HostCall>) {
          piece.lost_calls -= submits_work(row->kind) && row->kind != CallKind::graph_launch;
        }
      }
    }
  });
  return processes;
}

}  // namespace gpuwhy::recording
