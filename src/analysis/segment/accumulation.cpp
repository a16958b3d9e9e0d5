#include "analysis/segment/accumulation.hpp"

#include <cstdlib>

#include "model/frameworks/framework.hpp"

namespace gpuwhy {
namespace {

/// Midway between an update in every pass and one in every other.
constexpr double least_updates_a_step = 0.75;
/// A warm-up and the edges of a trace can leave fewer passes than this without an update.
constexpr double least_bare_passes = 4;
/// How far the mean distance between updates may be from a whole number. An epoch's last step is
/// often short.
constexpr double most_distance_error = 0.1;

struct Updates {
  double count = 0;
  double passes = 0;
  double distances = 0;  ///< From one update to the next in its trace window,
  double spanned = 0;    ///< and the passes in those.

  std::optional<std::uint64_t> passes_apart() const {
    if (distances < 2) return std::nullopt;
    const double mean = spanned / distances;
    const double whole = std::round(mean);
    if (whole < 2 || std::abs(mean - whole) > most_distance_error * whole) return std::nullopt;
    return std::uint64_t(whole);
  }
};

Updates read_updates(const Plan& plan) {
  Updates seen;
  std::optional<double> last_update;
  for (const Segment& each : plan.segments) {
    if (each.is_between_windows || plan.holes.overlap(each.time) > 1) last_update.reset();
    if (each.is_between_windows || (each.loop != plan.main_loop && each.loop != no_loop)) continue;
    seen.passes += each.steps;
    if (each.work.updates == 0) continue;
    seen.count += each.work.updates;
    // The edge of a window may cut the pass that an update ends, which still counts as one.
    if (last_update) {
      seen.distances += each.work.updates;
      seen.spanned += std::ceil(seen.passes - *last_update - 1e-6);
    }
    last_update = seen.passes;
  }
  return seen;
}

/// Nothing if no framework says, or if the job changed it.
std::optional<std::uint64_t> accumulation_setting(const EventSource& source) {
  const std::vector<std::string>& names = source.catalog().names;
  std::optional<std::uint64_t> found;
  for (Cursor rows{source.rows<JobSetting>()}; const JobSetting* row = rows.next();) {
    const auto names_it = [&](const Framework* framework) {
      return !framework->accumulation.empty() && framework->accumulation == names[row->name];
    };
    if (std::ranges::none_of(all_frameworks(), names_it)) continue;
    const std::int64_t value = std::strtoll(names[row->value].c_str(), nullptr, 10);
    if (value < 1 || value > INT32_MAX || (found && *found != std::uint64_t(value)))
      return std::nullopt;
    found = value;
  }
  return found;
}

Accumulation accumulation_of(const Loop& loop, const Updates& updates,
                             std::optional<std::uint64_t> setting) {
  // FSDP copies with an optimizer's kernels in every layer, so those say nothing there.
  const bool shows_updates = updates.count > 0 && updates.count < 2 * updates.passes;
  if (shows_updates && updates.count >= least_updates_a_step * updates.passes)
    return {"optimizer", setting > 1U && !loop.has_one_backward_pass ? setting : std::nullopt};
  const bool skips_updates = shows_updates && updates.passes - updates.count >= least_bare_passes;
  if (setting == 1U || (!skips_updates && !(setting && loop.has_one_backward_pass))) return {};
  const std::optional<std::uint64_t> parts = setting ? setting : updates.passes_apart();
  return parts ? Accumulation{"optimizer", parts, *parts} : Accumulation{"micro-batch"};
}

}  // namespace

void count_optimizer_steps(Plan& plan, const EventSource& source, const Survey& survey) {
  if (plan.main_loop == no_loop) return;
  const Loop& loop = survey.loops[plan.main_loop];
  if (loop.is_marked() || !loop.has(trait::backward)) return;
  plan.accumulation = accumulation_of(loop, read_updates(plan), accumulation_setting(source));
  for (Segment& each : plan.segments) {
    if (each.loop == plan.main_loop) each.steps /= double(plan.accumulation.parts);
  }
}

}  // namespace gpuwhy
