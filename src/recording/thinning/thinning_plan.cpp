#include "recording/thinning/thinning_plan.hpp"

#include <bit>
#include <cmath>
#include <numeric>
#include <ranges>

namespace gpuwhy::recording {
namespace {

/// Evaluation lacks over half of training's kernels; an occasional extra kernel changes far less.
constexpr double least_change_of_mix = 0.25;
/// Correlations can be compared only while they are less than 2^31 apart.
constexpr Correlation most_correlations_dropped = 1U << 30;

using PieceList = std::vector<TracePiece*>;

bool has_other_work(const TracePiece& one, const TracePiece& other) {
  const auto ops = [](const TracePiece& piece) {
    return std::max(1.0, std::accumulate(piece.kernel_mix.begin(), piece.kernel_mix.end(), 0.0));
  };
  double difference = 0;
  for (std::size_t i = 0; i < one.kernel_mix.size(); ++i)
    difference += std::abs(one.kernel_mix[i] / ops(one) - other.kernel_mix[i] / ops(other));
  return difference / 2 > least_change_of_mix;
}

std::uint64_t rows_to_add(const PieceList& pieces) {
  std::uint64_t rows = 0;
  for (const TracePiece* piece : pieces) rows += piece->is_kept ? 0 : piece->rows;
  return rows;
}

/// All or none, since keeping some would give their kind of work too much weight.
bool keep_if_within(const PieceList& pieces, std::uint64_t most_rows) {
  if (rows_to_add(pieces) > most_rows) return false;
  for (TracePiece* piece : pieces) piece->is_kept = true;
  return true;
}

/// Rows that are still to come belong to a process's last pieces, or continue its last pause.
void keep_ends(std::vector<TracePiece>& pieces, const ProcessInfo& process) {
  pieces.front().is_kept = true;
  const Nanos whole_until = process.ended ? max_time : process.whole_until.value_or(max_time);
  for (TracePiece& piece : std::views::reverse(pieces)) {
    piece.is_kept = true;
    if (piece.launches > 0 && piece.time.start <= whole_until &&
        piece.kernel_mix != TracePiece{}.kernel_mix)
      break;
  }
}

void keep_start(const PieceList& by_time, std::uint64_t most_rows) {
  std::uint64_t rows = 0;
  for (TracePiece* piece : by_time) {
    rows += piece->rows;
    if (rows > most_rows) break;
    piece->is_kept = true;
  }
}

/// Returns the time from which all is kept.
Nanos keep_recent(const PieceList& by_time, Nanos from, std::uint64_t most_rows) {
  std::uint64_t rows = 0;
  for (TracePiece* piece : std::views::reverse(by_time)) {
    if (piece->time.end < from) break;
    rows += piece->rows;
    if (rows > most_rows && !piece->is_kept) return piece->time.end + 1;
    piece->is_kept = true;
  }
  return from;
}

/// For each piece, whether the work changes as it begins. Two more follow, which are false.
std::vector<bool> find_changes(const std::vector<TracePiece>& pieces) {
  std::vector<bool> changes(pieces.size() + 2);
  for (std::size_t at = 1; at < pieces.size(); ++at) {
    changes[at] = has_other_work(pieces[at - 1], pieces[at]);
    // A piece that holds both kinds of work may be close to either.
    if (at > 1 && !changes[at] && !changes[at - 1] && has_other_work(pieces[at - 2], pieces[at]))
      changes[at] = changes[at - 1] = true;
  }
  return changes;
}

/// A window stands for the pauses beside it, which one with a change of work in it must not. So
/// the pieces on either side of such a window are kept too, as windows of their own.
void keep_changes(ThinningPlan& plan, std::uint64_t most_rows) {
  PieceList around;
  PieceList set_apart;
  for (auto& [pieces] : plan.processes) {
    const std::vector<bool> changes = find_changes(pieces);
    for (std::size_t at = 1; at < pieces.size(); ++at) {
      const bool is_beside = changes[at - 1] || changes[at + 1];
      if (is_beside || changes[at] || changes[at + 2]) around.push_back(&pieces[at]);
      if (is_beside && !changes[at] && pieces[at].time.start < plan.recent_from)
        set_apart.push_back(&pieces[at]);
    }
  }
  if (!keep_if_within(around, most_rows)) return;
  for (TracePiece* piece : set_apart) piece->begins_window = true;
}

/// Those of a period are among those of half of it, and a job's processes have them together.
PieceList first_in_each(Nanos period, std::vector<ProcessPieces>& processes) {
  PieceList firsts;
  for (auto& [pieces] : processes) {
    for (std::size_t at = 2; at < pieces.size(); ++at) {
      if (pieces[at].time.start / period != pieces[at - 1].time.start / period)
        firsts.push_back(&pieces[at]);
    }
  }
  return firsts;
}

void keep_correlations_comparable(std::vector<TracePiece>& pieces) {
  for (std::size_t at = 1, kept = 0; at + 1 < pieces.size(); ++at) {
    pieces[at].is_kept |=
        pieces[at + 1].last_launch - pieces[kept].last_launch > most_correlations_dropped;
    if (pieces[at].is_kept) kept = at;
  }
}

Nanos last_time_of(const EventSource& source) {
  Nanos last = 0;
  for_each_table([&]<class Row>() {
    for (Cursor rows{source.rows<Row>({last, max_time})}; const Row* row = rows.next();)
      last = std::max(last, end_of(*row));
  });
  return last;
}

}  // namespace

Nanos ThinningPlan::interval_for(std::uint64_t rows, std::size_t series) const {
  const double seconds = to_seconds(recent_from) * double(series) / double(rows + 1);
  return second * Nanos(std::bit_ceil(std::uint64_t(std::clamp(seconds, 0.0, 1e7)) + 1));
}

ThinningPlan plan_thinning(const EventSource& source, const DetailBudget& budget) {
  // In sixteenths: 1 for the start, 5 for the end, 3 for changes, 4 for other tables than the
  // trace's, and the rest for the time between.
  const std::uint64_t share = budget.rows / 16;
  ThinningPlan plan{budget, cut_into_pieces(source, share / 4)};
  PieceList by_time;
  for (std::size_t id = 0; auto& [pieces] : plan.processes) {
    keep_ends(pieces, source.catalog().processes[id++]);
    for (TracePiece& piece : pieces) by_time.push_back(&piece);
  }
  std::ranges::stable_sort(by_time, {}, [](const TracePiece* piece) { return piece->time.end; });
  keep_start(by_time, share);
  plan.recent_from = keep_recent(by_time, last_time_of(source) - budget.recent, 5 * share);
  keep_changes(plan, 3 * share);

  std::uint64_t left = 12 * share;
  for (const TracePiece* piece : by_time) left -= piece->is_kept ? std::min(left, piece->rows) : 0;
  // A fast job's unfinished end may be over the budget, and a dropped window never comes back.
  left = std::max(left, 3 * share);
  for (Nanos period = Nanos{1} << 20; period <= max_time; period *= 2) {
    if (keep_if_within(first_in_each(period, plan.processes), left)) break;
  }
  for (auto& [pieces] : plan.processes) keep_correlations_comparable(pieces);
  return plan;
}

}  // namespace gpuwhy::recording
