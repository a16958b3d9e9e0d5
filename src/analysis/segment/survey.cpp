#include "analysis/segment/survey.hpp"

#include "analysis/segment/trial_runs.hpp"

namespace gpuwhy {
namespace {

/// For all lanes together: 40 MiB of digests and 15 MiB of segments.
constexpr std::size_t most_digests = 1 << 20;
constexpr std::size_t most_segments = 1 << 17;
/// With many lanes, each still needs room for several long steps.
constexpr std::size_t least_digests = 1 << 18;
constexpr std::size_t least_segments = 1 << 12;

/// One lane's segments. As they grow many, ever longer runs of like steps become one.
class SegmentList {
 public:
  void add(const Segment& next, std::size_t most) {
    append(next);
    // Trace windows stay apart, so their number sets a floor.
    most = std::max(most, 8 * std::size_t{next.window});
    if (list_.size() < most) return;
    while (4 * list_.size() > 3 * most) {
      stride_ *= 2;
      for (const Segment& each : std::exchange(list_, {})) append(each);
    }
  }

  std::vector<Segment> finish() && { return std::move(list_); }

 private:
  void append(const Segment& next) {
    if (list_.size() >= 2 && can_join(list_.end()[-2], list_.back(), next)) {
      Segment& run = list_.end()[-2];
      run.extend(list_.back());
      run.steps += run.loop == list_.back().loop ? list_.back().steps : 0;
      run.starts += run.loop == list_.back().loop ? list_.back().starts : 0;
      list_.pop_back();
    }
    list_.push_back(next);
  }

  /// A step's length is known only from the start of the one after it.
  bool can_join(const Segment& run, const Segment& last, const Segment& next) const {
    if (run.window != next.window || stride_ == 1) return false;
    // Once no run of like steps is left to join, runs of mixed work must do.
    if ((run.work.ops + last.work.ops) * 0x1p32 < stride_) return true;
    if (run.kind != Piece::step || last.kind != Piece::step || run.loop != last.loop) return false;
    // A slow step stays by itself, so that it can be named.
    const auto [quick, slow] =
        std::minmax({double(last.time.start - run.time.start) / run.steps,
                     double(next.time.start - last.time.start) / last.steps});
    return run.steps + last.steps <= stride_ && slow <= 4 * quick;
  }

  std::vector<Segment> list_;
  double stride_ = 1;
};

/// Holds a block of one lane's operations, and turns it into segments when it is full.
class LaneReader {
 public:
  LaneReader(Lane lane, Survey& survey)
      : process_{lane.first},
        survey_{survey},
        lane_{survey.lanes.at(lane)},
        finder_{survey.loops} {}

  void add(const GpuOp& op, std::uint8_t traits, bool is_trial) {
    if (!std::exchange(has_ops_, true)) lane_.span = {op.start, op.end};
    lane_.span.end = std::max(lane_.span.end, op.end);
    lane_.op_ns += double(op.end - op.start);
    // The driver migrates pages as often as kernels touch them, which makes no steps.
    if (op.migration != Migration::none) return;
    const std::vector<Pause>& pauses = survey_.holes.pauses[process_];
    const std::size_t window = pauses.empty() ? 0 : windows_.add(op, pauses);
    if (ranges_.empty() || window > window_numbers_.back()) {
      if (!ranges_.empty()) ranges_.back().closes_window = true;
      ranges_.push_back(
          {ops_.size(), ops_.size(), window > 0 || survey_.range.continues(process_)});
      window_numbers_.push_back(window);
    }
    if (ops_.size() == least_digests) ops_.reserve(most_digests / survey_.lanes.size() + 1);
    OpDigest& digest = ops_.emplace_back();
    digester_.digest(op, traits, digest);
    digest.is_trial = is_trial;
    if (digest.follows_gap && ops_.size() > 1)
      digest.follows_gap = !is_stalled({ops_.end()[-2].end, op.start});
    const std::vector<Nanos>& starts = lane_.marked.starts;
    for (; next_mark_ < starts.size() && starts[next_mark_] <= op.start; ++next_mark_) {
      digest.is_marked = true;
    }
    ++ranges_.back().last;
    if (ops_.size() >= least_digests && ops_.size() * survey_.lanes.size() >= most_digests) {
      split(false);
    }
  }

  void finish(Lane lane) {
    if (const std::vector<Pause>& pauses = survey_.holes.pauses[process_]; !pauses.empty()) {
      const LaneWindows& windows = survey_.holes.windows[lane] = windows_.finish(
          pauses, survey_.range.continues(process_) ? std::optional{survey_.range.time.start}
                                                    : std::nullopt);
      if (!ranges_.empty()) ranges_.back().closes_window = windows.ends_untraced;
    }
    if (!ranges_.empty() && survey_.is_cut_off(lane)) ranges_.back().closes_window = true;
    split(true);
    ops_ = std::vector<OpDigest>{};
    lane_.segments = std::move(segments_).finish();
  }

 private:
  /// A save or a collection may come at regular distances, but begins no step.
  bool is_stalled(Interval gap) const {
    Nanos stalled = 0;
    for (const Stall& stall : survey_.stalls[process_].during(gap))
      stalled += stall.cause != IdleCause::no_work ? stall.time.within(gap).length() : 0;
    return 2 * stalled > gap.length();
  }

  void split(bool is_last) {
    const auto position = [&](Nanos time) {
      return std::size_t(std::ranges::lower_bound(ops_, time, {}, &OpDigest::start) - ops_.begin());
    };
    const MarkedSteps& marked = lane_.marked;
    std::vector<Piece> pieces = finder_.split(
        ops_, ranges_,
        marked.starts.empty() ? OpRange{}
                              : OpRange{position(marked.starts[0]), position(marked.end)});
    // The step that the block's end cuts begins the next block.
    std::size_t done = ops_.size();
    for (auto piece = pieces.rbegin(); !is_last && piece != pieces.rend(); ++piece) {
      if (piece->ops.first < std::max(ranges_.back().first + 1, ops_.size() / 2)) break;
      if (piece->kind != Piece::step) continue;
      done = piece->ops.last;
      break;
    }
    std::size_t range = 0;
    for (const Piece& piece : pieces) {
      while (piece.ops.first >= ranges_[range].last) ++range;
      if (piece.ops.first < done) add_segments(piece, window_numbers_[range]);
    }
    ops_.erase(ops_.begin(), ops_.begin() + std::ptrdiff_t(done));
    ranges_ = {{0, ops_.size()}};
    if (!window_numbers_.empty()) window_numbers_ = {window_numbers_.back()};
  }

  bool begins_update(const OpDigest& op) {
    if ((op.traits & trait::optimizer) != 0) return std::exchange(has_gradients_, false);
    has_gradients_ |= (op.traits & trait::backward) != 0;
    return false;
  }

  void add_segments(const Piece& piece, std::size_t window) {
    const std::size_t most = std::max(least_segments, most_segments / survey_.lanes.size());
    for (std::size_t at = piece.ops.first; at < piece.ops.last;) {
      Segment segment{.time = {ops_[at].start},
                      .work_end = ops_[at].end,
                      .window = std::uint32_t(window),
                      .loop = piece.loop,
                      .process = process_,
                      .kind = piece.kind};
      Work work;
      for (; at < piece.ops.last; ++at) {
        const OpDigest& op = ops_[at];
        if (piece.kind == Piece::plain && op.start - segment.work_end > parting_gap) break;
        segment.work_end = std::max(segment.work_end, op.end);
        ++work.ops;
        work.launches += !op.in_graph || (op.traits & trait::begins_graph) != 0;
        work.graph_launches += (op.traits & trait::begins_graph) != 0;
        work.conditional_nodes += op.is_conditional;
        work.op_ns += double(op.end - op.start);
        work.kernels += op.is_kernel && !op.is_trial;
        work.kernel_ns += op.is_kernel && !op.is_trial ? double(op.end - op.start) : 0;
        work.updates += begins_update(op);
      }
      segment.time.end = segment.work_end;
      segment.work = work;
      if (piece.loop != no_loop) {
        const Loop& loop = survey_.loops[piece.loop];
        const std::uint64_t stride = loop.is_marked() ? lane_.marked.stride : 1;
        const double share = segment.is_whole_step() ? 1 : work.ops / double(loop.typical.size());
        segment.steps = share * double(stride);
        segment.starts = segment.is_whole_step() || !piece.ops.opens_window ? stride : 0;
      }
      segments_.add(segment, most);
    }
  }

  ProcessId process_;
  Survey& survey_;
  LaneSurvey& lane_;
  LoopFinder finder_;
  Digester digester_;
  WindowTracker windows_;
  SegmentList segments_;
  std::vector<OpDigest> ops_;
  std::vector<OpRange> ranges_;  ///< One for each trace window.
  std::vector<std::size_t> window_numbers_;
  std::size_t next_mark_ = 0;
  bool has_ops_ = false;
  bool has_gradients_ = false;
};

}  // namespace

Survey survey_file(const EventSource& source, const StepOptions& options) {
  const Catalog& catalog = source.catalog();
  Survey survey{.activities = stack_activities(catalog),
                .holes = read_holes(source),
                .ending = read_ending(source),
                .range = catalog.range};
  survey.stalls = read_stalls(source, survey.activities, evaluating_frames(catalog));
  for (const ProcessInfo& process : catalog.processes)
    survey.has_ended.push_back(process.ended.has_value());
  std::map<Lane, MarkedSteps> marked = find_marked_steps(source, options);
  const TrialRuns trials{source, survey.activities};
  std::vector<std::optional<std::uint8_t>> traits(catalog.names.size());
  StickyMap<Lane, std::optional<LaneReader>> readers;
  for (Cursor ops{source.rows<GpuOp>()}; const GpuOp* op = ops.next();) {
    const Lane lane = lane_of(*op);
    std::optional<LaneReader>& reader = readers[lane];
    if (!reader) {
      survey.lanes[lane].marked = std::move(marked[lane]);
      reader.emplace(lane, survey);
    }
    if (!traits[op->name]) traits[op->name] = kernel_traits(catalog.names[op->name]);
    reader->add(*op, *traits[op->name], trials.includes(*op));
    survey.last_op_end = std::max(survey.last_op_end, op->end);
  }
  for (auto& [lane, reader] : readers) reader->finish(lane);
  survey.holes.add_cut_ends(catalog, survey.last_op_end);
  return survey;
}

}  // namespace gpuwhy
