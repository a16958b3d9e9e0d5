#pragma once

#include <optional>
#include <vector>

#include "analysis/summary.hpp"

namespace gpuwhy {

// docs/findings.md states the assumptions behind each one's speed-up.
std::optional<Finding> find_input_stall(const Summary& run);
std::optional<Finding> find_host_work(const Summary& run);
std::optional<Finding> find_host_sync(const Summary& run);
std::optional<Finding> find_launch_bound(const Summary& run);
std::optional<Finding> find_pageable_copies(const Summary& run);
std::optional<Finding> find_copy_bound(const Summary& run);
std::optional<Finding> find_allocation_churn(const Summary& run);
std::optional<Finding> find_small_grids(const Summary& run);
std::optional<Finding> find_no_tensor_cores(const Summary& run);
std::optional<Finding> find_exposed_communication(const Summary& run);
std::optional<Finding> find_straggler(const Summary& run);
std::optional<Finding> find_throttling(const Summary& run);
std::optional<Finding> find_memory_pressure(const Summary& run);
std::optional<Finding> find_unused_gpus(const Summary& run);
std::optional<Finding> find_invalid_view(const Summary& run);
std::optional<Finding> find_refused_l2_policy(const Summary& run);
std::optional<Finding> find_l2_misfit(const Summary& run);
std::optional<Finding> find_slow_startup(const Summary& run);

/// Those worth acting on, largest gain first.
std::vector<Finding> find_all(const Summary& run);

}  // namespace gpuwhy
