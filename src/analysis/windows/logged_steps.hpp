#pragma once

#include "analysis/segment/plan.hpp"

// The steps that the tracer timed on the host, outside trace windows.
namespace gpuwhy {

/// Their median over that of the traced steps that stand for them, where those are of one loop.
std::optional<double> logged_pace(const EventSource& source, const Survey& survey,
                                  const Plan& plan);

/// Puts their median, p95 and slowest in `steps`, if they are the plan's steps, outnumber the
/// traced ones and keep pace with the GPU. `numbers` are those of `step_numbers`.
void add_logged_steps(const EventSource& source, const Survey& survey, const Plan& plan,
                      std::span<const std::uint64_t> numbers, Steps& steps);

/// What the launch log alone tells.
struct UntracedJob {
  Steps steps;             ///< Of the size that has the most launches.
  double pause_share = 0;  ///< Of their time: without a CUDA call.
  Place pause_place;
};

std::optional<UntracedJob> read_untraced_job(const EventSource& source, const Survey& survey);

}  // namespace gpuwhy
