#include <fmt/format.h>

#include "analysis/findings/diagnosis.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_throttling(const Summary& run) {
  // Ranks move together, so the worst GPU sets the pace.
  const GpuSummary* worst = nullptr;
  double most_saved = 0;
  for (const GpuSummary& gpu : run.gpus) {
    const std::optional<double> full_clock = gpu.report.gpu.max_sm_clock_mhz;
    if (!gpu.throttling.clock_mhz || full_clock <= 0.0) continue;
    const double saved = gpu.throttling.share * gpu.profile.share(gpu.profile.compute_ns()) *
                         (1 - *gpu.throttling.clock_mhz / *full_clock);
    if (saved <= most_saved) continue;
    most_saved = saved;
    worst = &gpu;
  }
  if (worst == nullptr) return std::nullopt;

  const Throttling& throttling = worst->throttling;
  const bool is_hot = (throttling.reasons & throttle::thermal) != 0;
  std::string evidence = fmt::format(
      "GPU {} ran at {} of {} MHz for {} of the time", worst->report.gpu.index.value_or(0),
      format_number(throttling.clock_mhz), format_number(worst->report.gpu.max_sm_clock_mhz),
      format_percent(throttling.share));
  if (throttling.temperature_c)
    evidence += fmt::format(", at up to {:.0f} °C", *throttling.temperature_c);
  const double slowed = most_saved / worst->profile.share(worst->profile.compute_ns());
  const auto computes = std::mem_fn(&Node::computes);
  return Diagnosis{
      {"throttled",
       is_hot ? "The GPU is too hot to keep its clock" : "The hardware slows the GPU's clock",
       {},
       evidence + ".",
       is_hot ? "Have its cooling checked, or move the job to another GPU."
              : "Have its power supply and cooling checked, or move the job to another GPU."},
      {Landmark::throttling},
      most_saved,
      // Kernels bound by memory gain nothing from the clock: half of them may be, or none.
      [=](Graph& job) { job.scale(1 - slowed / 2, computes); },
      [=](Graph& job) { job.scale(1 - slowed, computes); },
      worst - run.gpus.data()};
}

}  // namespace gpuwhy
