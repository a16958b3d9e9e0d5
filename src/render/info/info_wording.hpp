#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/samples.hpp"

namespace gpuwhy {

/// The Slurm job, or else the pod, or else the container. Empty if there is none.
inline std::string job_name(const Workload& workload) {
  if (!workload.slurm_job.empty()) return "slurm " + workload.slurm_job;
  if (!workload.pod.empty()) return workload.pod_namespace + "/" + workload.pod;
  if (!workload.pod_uid.empty()) return "pod " + workload.pod_uid.substr(0, 8);
  return workload.container_id.substr(0, 12);
}

inline std::vector<std::string_view> throttle_reason_names(std::uint32_t reasons) {
  constexpr std::array<std::pair<std::uint32_t, std::string_view>, 9> all{{
      {throttle::power_cap, "power-cap"},
      {throttle::thermal, "thermal"},
      {throttle::power_brake, "power-brake"},
      {throttle::hardware_slowdown, "hardware-slowdown"},
      {throttle::clock_setting, "clock-setting"},
      {throttle::sync_boost, "sync-boost"},
      {throttle::board_limit, "board-limit"},
      {throttle::reliability, "reliability"},
      {throttle::other, "other"},
  }};
  std::vector<std::string_view> names;
  for (const auto& [bit, name] : all) {
    if ((reasons & bit) != 0) names.push_back(name);
  }
  return names;
}

}  // namespace gpuwhy
