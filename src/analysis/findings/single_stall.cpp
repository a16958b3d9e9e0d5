#include <fmt/format.h>

#include "analysis/findings/diagnosis.hpp"
#include "support/units.hpp"

namespace gpuwhy {

/// What happens once has no gain that would hold for a longer run.
std::optional<Diagnosis> find_single_stall(const Summary& run) {
  const auto worst = std::ranges::max_element(run.gpus, {}, [](const GpuSummary& gpu) {
    return gpu.longest_gap ? gpu.longest_gap->cause_ns : 0;
  });
  if (worst == run.gpus.end() || !worst->longest_gap) return std::nullopt;
  const LongGap& gap = *worst->longest_gap;
  const double share = worst->profile.share(gap.cause_ns);
  const bool is_input = gap.cause == IdleCause::input;
  if (!gap.is_one_off || gap.cause_ns < second || share < least_share_of_single_stall ||
      (!is_input && gap.cause != IdleCause::host_work)) {
    return std::nullopt;
  }
  const auto is_the_hang = [&](const Ending& ending) {
    return ending.is_hang() && 2 * ending.silence.within(gap.time).length() > gap.time.length();
  };
  if (std::ranges::any_of(run.endings, is_the_hang)) return std::nullopt;
  return Diagnosis{
      {is_input ? "input-stall" : "host-work",
       is_input ? "The GPU waits for input, once" : "The GPU waits while the CPU works, once",
       gap.place,
       fmt::format("One stall of {} ({} of the time), at {}{}.",
                   format_seconds(gap.cause_ns / second), format_percent(share),
                   format_seconds(to_seconds(gap.time.start)),
                   worst->report.rank ? fmt::format(" on rank {}", *worst->report.rank) : ""),
       "If longer runs have it again, do this work on another thread. At the job's start or end, "
       "do it without holding a GPU."},
      {gap.cause},
      share};
}

}  // namespace gpuwhy
