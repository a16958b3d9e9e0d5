#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/report.hpp"
#include "render/report_tables.hpp"

// A run's phases and kinds of step, for people. Names in the results are not yet escaped.
namespace gpuwhy {

/// Phases of one kind at one place.
struct PhaseGroup {
  std::string kind;
  std::string where;
  std::uint64_t count = 0;
  double time_s = 0;
  double share = 0;
  std::optional<std::uint64_t> steps;
  /// The time of those whose utilization is known, and the busy part of it.
  double measured_s = 0;
  double busy_s = 0;

  void add(const PhaseGroup& other);
  std::optional<double> gpu_utilization() const;

  /// "training", "evaluation ×4", "one stall", "12 stalls".
  std::string label() const;
};

/// In the order in which they first occur.
std::vector<PhaseGroup> phase_groups(const std::vector<Phase>& phases);

/// "start-up" for `startup`.
std::string phase_label(std::string_view kind);

/// The largest groups, and the rest as one. No rows for a run that only starts, works and ends.
TableRows phase_rows(const Report& report);

/// "12 steps", "12 optimizer steps of 4 micro-batches".
std::string counted_steps(const Steps& steps);

/// With a ~ where it is an estimate.
std::string step_count_text(const StepKind& kind, const TraceQuality& trace);

TableRows step_kind_rows(const Report& report);

}  // namespace gpuwhy
