#pragma once

#include "model/report/code.hpp"

namespace gpuwhy {

/// A figure before a slowdown and after it.
struct FigureChange {
  std::string name;
  double before = 0;
  double after = 0;

  static constexpr std::string_view class_name = "FigureChange";
  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("before", self.before);
    field("after", self.after);
  }
};

/// The job's steps became slower, and stayed so.
struct Slowdown {
  double earliest_s = 0;
  double at_s = 0;
  bool gradual = false;
  double before_s = 0;
  double after_s = 0;
  CodeChanges code;
  std::vector<FigureChange> kernels;
  std::vector<FigureChange> counters;

  static constexpr std::string_view class_name = "Slowdown";
  static void fields(auto& self, auto& field) {
    field("earliest_s", self.earliest_s, {"Before at_s, where the steps between were not timed"});
    field("at_s", self.at_s, {"Since the start of the run. By then the steps were slower"});
    field("gradual", self.gradual, {"Then at_s only divides the quicker steps from the slower"});
    field("before_s", self.before_s, {"The mean step, without rare stalls"});
    field("after_s", self.after_s);
    field.table("lines", "slowdown-line", self.code.lines, {"Largest change first"});
    field.table("modules", "slowdown-module", self.code.modules);
    field.table("kernels", "slowdown-kernel", self.kernels, {"In seconds for each step"});
    field.table("counters", "slowdown-counter", self.counters,
                {"Those that differ of sm_clock_mhz, shared (0 or 1), peak_memory_bytes and "
                 "peak_rss_bytes"});
  }
};

}  // namespace gpuwhy
