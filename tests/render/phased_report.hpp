#pragma once

#include "model/report.hpp"

namespace gpuwhy::testing {

/// Adds a phase after the last, and gives all their shares.
inline void add_phase(Report& report, const std::string& kind, double time_s,
                      std::optional<double> utilization = {},
                      std::optional<std::uint64_t> steps = {}, const std::string& where = "") {
  const double start_s = report.phases.empty() ? 0 : report.phases.back().end_s;
  report.phases.push_back({kind, start_s, start_s + time_s, 0, utilization, steps, where});
  for (Phase& phase : report.phases) {
    phase.share = (phase.end_s - phase.start_s) / (start_s + time_s);
  }
}

/// 100 s: training that evaluates twice and stalls once.
inline Report phased_report() {
  Report report{.command = {"python", "train.py"}, .exit_code = 0, .wall_s = 100, .startup_s = 10};
  report.stats = {.gpu_utilization = 0.6, .utilization_is_traced = true, .throughput = 10};
  report.stats.throughput_unit = "steps/s";
  report.steps = Steps{600, 598, 0.1, 0.1, 0.12, 0.001, "mark"};
  report.steady = {.total = 90 * second, .compute = 54 * second};
  report.steady.idle[IdleCause::host_work] = 30 * second;
  report.steady.idle[IdleCause::suspended] = 6 * second;
  report.gpus.push_back(
      {.gpu = {.index = 0}, .trace = GpuTrace{.span = report.steady, .steady = report.steady}});
  add_phase(report, "startup", 10, 0);
  add_phase(report, "training", 45, 0.9, 450);
  add_phase(report, "evaluation", 5, 0.5, 100, "train.py:80");
  add_phase(report, "stall", 18, 0, {}, "train.py:61");
  add_phase(report, "training", 15, 0.5, 150);
  add_phase(report, "evaluation", 5, 0.5, 100, "train.py:80");
  add_phase(report, "shutdown", 2);
  report.step_kinds = {{"training", 600, 0.1, 0.1, 0.12, 0.67, 0.8, "gemm", "train.py:40"},
                       {"evaluation", 200, 0.05, 0.05, 0.06, 0.11, 0.5}};
  report.replay = ReplayQuality{-0.012};
  report.findings = {
      {"pipeline-bubble", "Stages wait", {"train.py:40"}, "Evidence.", "Fix.", Speedup{1.98, 2.02}},
      {"page-faults", "Pages migrate", {}, "Evidence.", "Fix."}};
  return report;
}

}  // namespace gpuwhy::testing
