#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

/// The profile in the job's own time, and with the ids of `code`.
Profile job_profile(const PlannedFile& file, const Plan& plan, const SweptGpu& swept,
                    double kernel_excess_ns, StackTable& code);

/// Its shares, of the run after start-up.
TimeSplit counted_split(const Profile& profile, const Plan& plan);

std::optional<Steps> steps_of(const Plan& plan, const Survey& survey, const SweptGpu& swept);

/// Adds a GPU's profile and samples to those of `summary`, where it must be the next GPU.
GpuSummary traced_gpu(const PlannedFile& file, GpuId id, const LaunchSites& sites,
                      const SweptGpu& swept, Replay replay, std::size_t weight, Summary& summary);

}  // namespace gpuwhy
