#include "analysis/findings/findings.hpp"

#include "analysis/findings/gain.hpp"

namespace gpuwhy {
namespace {

/// Findings without a speed-up keep this order, after the others.
constexpr std::array rules{
    find_input_stall,           find_host_work,       find_host_sync,
    find_launch_bound,          find_pageable_copies, find_copy_bound,
    find_allocation_churn,      find_small_grids,     find_no_tensor_cores,
    find_exposed_communication, find_straggler,       find_throttling,
    find_memory_pressure,       find_unused_gpus,     find_invalid_view,
    find_refused_l2_policy,     find_l2_misfit,       find_slow_startup,
};

/// A few operations that never repeat, in a job that spends its time elsewhere, are no pattern.
bool steady_state_matters(const Summary& run) {
  const GpuSummary* lead = run.lead();
  if (lead == nullptr) return false;
  return lead->steps || !run.end || lead->steady.time.total * 20 >= run.end->wall;
}

double expected_gain(const Finding& finding) {
  return finding.speedup ? finding.speedup->low * finding.speedup->high : 0;
}

}  // namespace

std::vector<Finding> find_all(const Summary& run) {
  std::vector<Finding> findings;
  for (const auto rule : rules) {
    std::optional<Finding> finding = rule(run);
    if (!finding) continue;
    if (!finding->speedup || (is_worthwhile(*finding->speedup) && steady_state_matters(run))) {
      findings.push_back(std::move(*finding));
    }
  }
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return expected_gain(a) > expected_gain(b);
  });
  return findings;
}

}  // namespace gpuwhy
