#pragma once

#include "analysis/memory/levels.hpp"
#include "model/place.hpp"

namespace gpuwhy {

/// The job's memory on a GPU has risen evenly.
struct MemoryGrowth {
  Interval time;
  double bytes_per_s = 0;
  Place place;           ///< That allocated most of it, if a line did.
  std::string variable;  ///< That gathered tensors meanwhile, if one was seen to.
  std::uint32_t tensors = 0;
  bool keeps_graphs = false;

  double bytes() const { return bytes_per_s * to_seconds(time.length()); }

  /// A sentence or two. `step_s` is the length of a step, if the job has steps.
  std::string evidence(std::optional<double> step_s) const;
  std::string fix() const;
};

/// The mean step of a run, unless its steps differ so that those of a growth may be unlike it.
std::optional<double> even_step_s(const auto& steps, const auto& run) {
  if (!steps || run.slowdown || run.step_kinds.size() > 1) return std::nullopt;
  return steps->mean_s;
}

/// The longest such rise up to the series' end. `level_share` is the most that the series may have
/// stayed level since, as a share of the rise's time.
std::optional<MemoryGrowth> find_growth(const EventSource& source, GpuId gpu,
                                        const LevelSeries& series, double level_share);

}  // namespace gpuwhy
