#pragma once

#include "model/report.hpp"

namespace gpuwhy {

/// What two runs' times are the times of.
enum class TimeBasis { item, step, span, wall };

/// The change in time, as a share of the time before: 0.1 is a tenth slower.
struct TimeChange {
  TimeBasis basis = TimeBasis::step;
  double before_s = 0;  ///< These two: the geometric mean of a side's runs.
  double after_s = 0;
  double change = 0;
  double low = 0;  ///< With `high`, the interval that noise allows.
  double high = 0;
  std::vector<double> before_runs_s{};
  std::vector<double> after_runs_s{};
  /// The standard deviation between the runs of a side, as a share. It takes several runs.
  std::optional<double> spread{};
  /// Set where one run a side cannot tell: by how much two runs of the same code may differ.
  std::optional<double> drift{};

  /// The largest change that the runs do not rule out.
  double worst() const { return std::max(high, (1 + change) * (1 + drift.value_or(0)) - 1); }
  bool is_slower() const { return low > 0; }
  bool is_faster() const { return high < 0; }
};

/// A kernel's share of one step, or of the whole file where steps are not compared.
struct KernelUse {
  double time_s = 0;
  double count = 0;
};

struct KernelChange {
  std::string name;
  KernelUse before;
  KernelUse after;
};

struct Gate {
  double allowed_change = 0;
  bool failed = false;
  bool is_conclusive = false;  ///< Else more runs may well give the other result.
};

/// Only `l2-policy` stands for several faults, which their titles tell apart.
inline bool has_finding(const Report& report, const Finding& finding) {
  return std::any_of(report.findings.begin(), report.findings.end(), [&](const Finding& own) {
    return own.id == finding.id && (own.id != "l2-policy" || own.title == finding.title);
  });
}

struct Comparison {
  Report before;  ///< These two: the run with the median time on each side.
  Report after;
  std::optional<TimeChange> time;
  bool kernels_per_step = false;
  std::vector<KernelChange> kernels;  ///< The largest change first.
  std::vector<std::string> fixed_findings;
  std::vector<std::string> new_findings;
  std::optional<Gate> gate;
  std::vector<Note> notes;
  CodeChanges code;  ///< Empty without a change beyond noise.
};

}  // namespace gpuwhy
