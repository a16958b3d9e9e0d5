#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_slow_startup(const Summary& run) {
  const GpuSummary* lead = run.lead();
  if (lead == nullptr || !lead->startup || !run.end) return std::nullopt;
  const Nanos startup = *lead->startup - lead->suspended_in_startup;
  const Nanos wall = run.end->wall - lead->suspended_in_startup;
  if (startup < 30 * second || startup * 5 < wall) return std::nullopt;
  Diagnosis found{.finding = {.id = "slow-startup",
                              .title = "Start-up takes a large part of the run",
                              .place = lead->report.trace->idle_places[IdleCause::startup],
                              .evidence = fmt::format("{} of {} pass before the job is at work.",
                                                      format_seconds(to_seconds(startup)),
                                                      format_seconds(to_seconds(wall))),
                              .fix = "Keep compiled code between runs, and load packages, weights "
                                     "and data from a local disk."},
                  .subjects = {Landmark::startup},
                  .gpu = lead - run.gpus.data()};
  if (2 * lead->before_cuda < startup) {
    advise(run, {}, found.finding);
    return found;
  }
  // The stacks show only the rest.
  found.finding.place = {};
  found.finding.evidence += fmt::format(" {} of that come before it first uses CUDA.",
                                        format_seconds(to_seconds(lead->before_cuda)));
  found.finding.fix = "Load packages, weights and data from a local disk.";
  if (run.runs_python)
    found.finding.fix += " To see which imports are slow, run Python with -X importtime.";
  return found;
}

}  // namespace gpuwhy
