#include "recording/thinning/joined_pauses.hpp"

#include "model/call_kind.hpp"

namespace gpuwhy::recording {
namespace {

/// Writes one process's pauses, each from the end of a kept piece to the start of the next.
class PauseJoiner {
 public:
  PauseJoiner(const std::vector<TracePiece>& pieces, std::vector<Hole>& holes)
      : pieces_{pieces}, holes_{holes} {}

  /// `part` lies in or after the piece `at`. Parts and silences under `interval` are joined.
  void add(const Hole& part, std::size_t at, Nanos interval) {
    if (at >= next_kept_) begin_pause(part, at);
    if (part.reason != busy_.reason) {
      write_until(part.start);
      busy_.reason = part.reason;
    }
    if (part.launches == 0) return;
    if (part.start - busy_.end >= interval) write_until(part.start);
    busy_.end = std::clamp(part.end, busy_.end, end_);
    busy_.launches += part.launches;
    busy_.thinned_launches += part.thinned_launches;
    if (busy_.end - busy_.start >= interval) write_until(busy_.end);
  }

  void finish() { write_until(end_); }

 private:
  void begin_pause(const Hole& part, std::size_t at) {
    finish();
    std::size_t kept = at;
    while (!pieces_[kept].is_kept) --kept;
    next_kept_ = at + 1;
    while (!pieces_[next_kept_].is_kept) ++next_kept_;
    const Nanos start = pieces_[kept].time.end;
    busy_ = {start, start, 0, part.process, part.reason, pieces_[kept].last_launch};
    end_ = pieces_[next_kept_].time.start;
    is_written_ = false;
  }

  void write_until(Nanos time) {
    if (busy_.launches > 0) write(busy_.end);
    time = std::clamp(time, busy_.end, end_);
    if (time > busy_.end || !is_written_) write(time);
  }

  void write(Nanos end) {
    busy_.end = end;
    holes_.push_back(busy_);
    busy_.start = end;
    busy_.launches = busy_.thinned_launches = 0;
    is_written_ = true;
  }

  const std::vector<TracePiece>& pieces_;
  std::vector<Hole>& holes_;
  std::size_t next_kept_ = 0;
  Hole busy_;  ///< What has not been written, up to the last launch.
  Nanos end_ = 0;
  bool is_written_ = true;
};

/// The piece before the pause that `part` is of.
std::size_t piece_before(const ProcessPieces& pieces, const Hole& part) {
  return std::min(pieces.of_launch(part.correlation, part.start), pieces.all.size() - 2);
}

void add_empty_pauses(const ThinningPlan& plan, std::vector<Hole>& holes) {
  for (ProcessId id = 0; const auto& [pieces] : plan.processes) {
    for (std::size_t at = 1; at < pieces.size(); ++at) {
      const TracePiece& before = pieces[at - 1];
      if (!pieces[at].begins_window || pieces[at].follows_pause || !before.is_kept) continue;
      holes.push_back(
          {before.time.end, before.time.end, 0, id, HoleReason::switched_off, before.last_launch});
    }
    ++id;
  }
}

}  // namespace

std::vector<Hole> joined_pauses(const EventSource& source, const ThinningPlan& plan) {
  std::vector<Hole> holes;
  std::vector<PauseJoiner> joiners;
  joiners.reserve(plan.processes.size());
  for (const auto& [pieces] : plan.processes) joiners.emplace_back(pieces, holes);
  const Nanos interval = plan.interval_for(plan.budget.rows / 64, plan.processes.size());

  Cursor old_holes{source.rows<Hole>()};
  const auto read_holes = [&](Nanos until) {
    while (const Hole* hole = old_holes.next(until)) {
      if (hole->is_pause()) {
        joiners[hole->process].add(*hole, piece_before(plan.processes[hole->process], *hole),
                                   hole->end < plan.recent_from ? interval : 0);
      } else {
        holes.push_back(*hole);
      }
    }
  };
  std::vector<std::size_t> last_dropped(plan.processes.size());
  for (Cursor calls{source.rows<HostCall>()}; const HostCall* call = calls.next();) {
    if (!submits_work(call->kind) || call->correlation == 0) continue;
    read_holes(call->start);
    const ProcessPieces& pieces = plan.processes[call->process];
    const std::size_t at = pieces.of_launch(call->correlation, call->start);
    if (pieces.all[at].is_kept) continue;
    Hole launch{call->start, call->end, 0, call->process, HoleReason::switched_off, 0, 1};
    if (at > last_dropped[call->process]) {
      last_dropped[call->process] = at;
      launch.launches += std::max<std::int64_t>(0, pieces.all[at].lost_calls);
    }
    launch.thinned_launches = launch.launches;
    joiners[call->process].add(launch, at, interval);
  }
  read_holes(max_time);
  for (PauseJoiner& joiner : joiners) joiner.finish();
  add_empty_pauses(plan, holes);
  std::ranges::stable_sort(holes, {}, &Hole::start);
  return holes;
}

}  // namespace gpuwhy::recording
