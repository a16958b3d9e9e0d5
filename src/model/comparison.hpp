#pragma once

#include "model/report.hpp"

namespace gpuwhy {

/// What two runs' times are the times of.
enum class TimeBasis { item, step, span, wall };

/// The change in time, as a share of the time before: 0.1 is a tenth slower.
struct TimeChange {
  TimeBasis basis = TimeBasis::step;
  double before_s = 0;
  double after_s = 0;
  double change = 0;
  double low = 0;  ///< With `high`, the interval that noise allows.
  double high = 0;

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
};

/// Only `l2-policy` stands for several faults, which their titles tell apart.
inline bool has_finding(const Report& report, const Finding& finding) {
  return std::any_of(report.findings.begin(), report.findings.end(), [&](const Finding& own) {
    return own.id == finding.id && (own.id != "l2-policy" || own.title == finding.title);
  });
}

struct Comparison {
  Report before;
  Report after;
  std::optional<TimeChange> time;
  bool kernels_per_step = false;
  std::vector<KernelChange> kernels;  ///< The largest change first.
  std::vector<std::string> fixed_findings;
  std::vector<std::string> new_findings;
  std::optional<Gate> gate;
  std::vector<Note> notes;
};

}  // namespace gpuwhy
