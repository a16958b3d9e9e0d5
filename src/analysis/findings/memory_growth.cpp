#include <fmt/format.h>

#include "analysis/failures/failure.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_memory_growth(const Summary& run) {
  const std::optional<MemoryUse::Forecast>& forecast = run.memory.forecast();
  if (!forecast || first_shortage(run.endings) != nullptr) return std::nullopt;
  const auto& [growth, left_s] = *forecast;
  const GpuSummary* lead = run.lead();
  const std::optional<double> step_s =
      lead != nullptr ? even_step_s(lead->steps, run) : std::nullopt;
  return Diagnosis{
      .finding = {.id = "memory-growth",
                  .title = "GPU memory keeps growing",
                  .place = growth.place,
                  .evidence = fmt::format("{} At this rate the GPU is full after another {}.",
                                          growth.evidence(step_s), format_seconds(left_s)),
                  .fix = growth.fix()},
      .subjects = {Landmark::peak_memory}};
}

}  // namespace gpuwhy
