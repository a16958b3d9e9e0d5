#include <fmt/format.h>

#include "analysis/failures/failure.hpp"
#include "analysis/findings/allocation.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// An imported trace has only allocations, which are a part of what the job held.
std::uint64_t least_peak(const GpuReport& gpu) {
  return gpu.counters.peak_memory_bytes.value_or(gpu.counters.peak_allocated_bytes.value_or(0));
}

}  // namespace

const GpuReport* nearly_full_gpu(const Summary& run) {
  // Serving engines and JAX take up to 90% on purpose.
  constexpr double nearly_full = 0.95;
  // It may have asked for much more than it held.
  if (first_shortage(run.endings) != nullptr && run.lead() != nullptr) return &run.lead()->report;
  for (const GpuSummary& gpu : run.gpus) {
    const auto total = static_cast<double>(gpu.report.gpu.memory_total_bytes.value_or(0));
    if (total > 0 && static_cast<double>(least_peak(gpu.report)) >= nearly_full * total)
      return &gpu.report;
  }
  return nullptr;
}

std::optional<Diagnosis> find_memory_pressure(const Summary& run) {
  const GpuReport* gpu = nearly_full_gpu(run);
  // The other two say why it is full.
  if (gpu == nullptr || first_shortage(run.endings) != nullptr || run.memory.forecast())
    return std::nullopt;
  Finding finding{.id = "memory-pressure",
                  .title = "The GPU's memory is nearly full",
                  .evidence = fmt::format(
                      "{} {} of {} at the peak.",
                      gpu->counters.memory_is_devices ? "All processes held" : "The job held",
                      format_bytes(least_peak(*gpu)), format_bytes(gpu->gpu.memory_total_bytes)),
                  .fix = "Use a smaller batch, a 16-bit type or activation checkpointing."};
  Diagnosis found = diagnose_allocations(run);
  if (const Cost& churn = run.profile.idle[IdleCause::allocation]; found.lost >= 0.05) {
    finding.place = found.finding.place;
    finding.evidence += fmt::format(" Idle {} while the allocator made room.",
                                    time_lost(run.profile, churn, churn.recurring_ns()));
  }
  found.finding = finding;
  found.subjects = {Landmark::peak_memory};
  found.stands_without_gain = true;
  return found;
}

}  // namespace gpuwhy
