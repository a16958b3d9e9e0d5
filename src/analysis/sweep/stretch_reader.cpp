#include "analysis/sweep/stretch_reader.hpp"

namespace gpuwhy {
namespace {

/// Up to this long between two calls is the ordinary cost of getting to the next launch.
constexpr Nanos dispatch_time = 250 * microsecond;
/// A framework's own code may take longer, to set up a backward pass or an optimizer's step.
constexpr Nanos framework_dispatch_time = 3 * millisecond;
constexpr std::size_t max_remembered_points = 1 << 16;

using ByActivity = std::array<Nanos, static_cast<std::size_t>(Activity::compiling) + 1>;

bool ends_in_upload(const Gap& gap) { return gap.after.direction == CopyDirection::host_to_device; }

std::uint64_t point_in_step(const Gap& gap) {
  const auto symbol = [](const GpuOp& op) {
    return op.name * 8 + static_cast<NameId>(op.direction);
  };
  return std::uint64_t{symbol(gap.before)} << 32 | symbol(gap.after);
}

}  // namespace

void StretchReader::explain(Interval stretch, const Gap& gap, std::vector<IdlePiece>& pieces) {
  const BlameInterval blamed{stretch.within(gap.time), gap.launch->thread, gap.after.process};
  if (blamed.time.length() == 0) return;
  if (stretch.length() <= dispatch_time) {
    add_piece(pieces, IdleCause::launch, blamed.time.length(), blamed);
  } else if (host_.has_timed_samples(blamed.process) &&
             host_.catalog().run.origin == Origin::recording) {
    read_samples(blamed, stretch, gap, pieces);
  } else {
    read_ranges(blamed, stretch, gap, pieces);
  }
}

void StretchReader::read_samples(const BlameInterval& blamed, Interval stretch, const Gap& gap,
                                 std::vector<IdlePiece>& pieces) {
  if (last_seen_.size() >= max_remembered_points) last_seen_.clear();
  std::optional<Activity>& remembered = last_seen_[point_in_step(gap)];
  const bool is_brief = stretch.length() <= framework_dispatch_time;
  Activity activity =
      remembered.value_or(is_brief && framework_lead_ > 0 ? Activity::framework : Activity::other);
  const auto samples = host_.samples_around(blamed.process, blamed.thread, blamed.time, true);

  // Each moment goes to the nearest sample.
  BlameInterval part = blamed;
  const auto close_part = [&](Nanos end) {
    part.time.end = std::clamp(end, part.time.start, blamed.time.end);
    add_piece(pieces, cause_of(activity, stretch, gap), part.time.length(), part);
    part.time.start = part.time.end;
  };
  const StackSample* previous = nullptr;
  for (const StackSample& sample : samples) {
    if (sample.correlation != 0) continue;
    const Activity seen = host_.activity_of(sample.stack);
    if (previous != nullptr && seen != activity) close_part((previous->end + sample.start) / 2);
    if (is_brief && !remembered) {
      framework_lead_ += seen == Activity::framework || seen == Activity::backward ? 1 : -1;
    }
    activity = seen;
    // A collection may come anywhere, and says nothing of the next time here.
    if (seen != Activity::collecting) remembered = seen;
    previous = &sample;
  }
  close_part(blamed.time.end);
}

void StretchReader::read_ranges(const BlameInterval& blamed, Interval stretch, const Gap& gap,
                                std::vector<IdlePiece>& pieces) {
  const auto ranges =
      host_.ranges_around(blamed.process, blamed.thread, blamed.time).during(blamed.time);
  // With nothing else to go by, work that ends in a large upload prepared input, unless it began
  // with a large download or a loader has a range of its own.
  const bool prepared_input = is_bulk(gap.after, CopyDirection::host_to_device) &&
                              !is_bulk(gap.before, CopyDirection::device_to_host) &&
                              std::none_of(ranges.begin(), ranges.end(), [](const auto& range) {
                                return range.value.activity == Activity::loader ||
                                       range.value.activity == Activity::fetching;
                              });
  Activity unnamed = prepared_input ? Activity::fetching : Activity::other;
  // An imported trace may have stacks, each for an exact interval.
  ByActivity stacks{};
  for (const StackSample& sample :
       host_.samples_around(blamed.process, blamed.thread, blamed.time)) {
    const Activity seen = host_.activity_of(sample.stack);
    Nanos& time = stacks[static_cast<std::size_t>(seen)];
    time += Interval{sample.start, sample.end}.within(blamed.time).length();
    if (seen != Activity::other && time * 2 > blamed.time.length()) unnamed = seen;
  }

  BlameInterval part = blamed;
  const auto add_until = [&](Nanos end, Activity activity) {
    part.time.end = std::clamp(end, part.time.start, blamed.time.end);
    if (part.time.length() > 0) {
      add_piece(pieces, cause_of(activity, stretch, gap), part.time.length(), part);
    }
    part.time.start = part.time.end;
  };
  for (const auto& range : ranges) {
    add_until(range.time.start, unnamed);
    const bool names_this_work =
        range.value.activity != Activity::other ||
        (range.value.began >= stretch.start && range.time.end <= stretch.end);
    add_until(range.time.end, names_this_work ? range.value.activity : unnamed);
  }
  add_until(blamed.time.end, unnamed);
}

IdleCause StretchReader::cause_of(Activity activity, Interval stretch, const Gap& gap) const {
  switch (activity) {
    case Activity::loader:
      return IdleCause::input;
    case Activity::checkpoint:
      return IdleCause::checkpoint;
    case Activity::logging:
      return IdleCause::logging;
    case Activity::collecting:
      return IdleCause::gc;
    case Activity::waiting:
      return IdleCause::no_work;
    case Activity::fetching:
    case Activity::dequeuing:
      return ends_in_upload(gap) ? IdleCause::input : IdleCause::host_work;
    case Activity::importing:
    case Activity::compiling:
      return IdleCause::startup;
    case Activity::collective:
      return IdleCause::other_rank;
    case Activity::backward:
      // Gradients that are reduced on the CPU come back in an upload.
      if (ends_in_upload(gap) && host_.catalog().processes[gap.after.process].rank) {
        return IdleCause::other_rank;
      }
      [[fallthrough]];
    case Activity::framework:
      return stretch.length() <= framework_dispatch_time ? IdleCause::launch : IdleCause::host_work;
    case Activity::idle_in_pool:
    case Activity::other:
      break;
  }
  return IdleCause::host_work;
}

}  // namespace gpuwhy
