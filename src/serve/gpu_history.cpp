#include "serve/gpu_history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "serve/gpu_parts.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_xid_codes = 64;
constexpr std::uint32_t other_xid = 999;
/// NVML's utilization rounds anything less to 0 as well.
constexpr double least_activity = 0.005;

/// GPM covers the whole time since the sample before, and NVML's utilization only its last second.
std::optional<bool> did_work(const GpuSample& gpu, const GpuPart& part) {
  std::optional<bool> worked;
  for (const std::optional<double> share :
       {part.activity->engine_active, part.activity->means.dram_active, gpu.utilization}) {
    if (share) worked = worked.value_or(false) || *share >= least_activity;
  }
  if (gpu.details.works_on_video()) return true;
  return worked;
}

Holding next_holding(const GpuSample& gpu, const GpuPart& part, const Holding& before) {
  Holding holding;
  for (const GpuProcess* process : part.processes) {
    holding.holders.insert(std::to_string(process->pid));
  }
  for (const Workload& holder : part.holders) {
    holding.holders.insert(
        fmt::format("{}/{}/{}", holder.slurm_job, holder.pod_namespace, holder.pod));
  }
  const std::optional<bool> worked = did_work(gpu, part);
  if (worked == true || (holding.holders.empty() && gpu.processes)) {
    holding.idle_s = 0;
  } else if (worked && !holding.holders.empty()) {
    // A new holder does not answer for the idle time of the one before.
    const bool same_holder =
        std::any_of(holding.holders.begin(), holding.holders.end(),
                    [&](const std::string& holder) { return before.holders.contains(holder); });
    holding.idle_since = same_holder && before.idle_since ? before.idle_since : gpu.time;
    holding.idle_s = std::chrono::duration<double>{*gpu.time - *holding.idle_since}.count();
  }
  return holding;
}

}  // namespace

void GpuHistory::add(const GpuSample& sample, const std::vector<Allocation>& allocations) {
  identity = sample.identity;
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  for (const std::uint32_t code : sample.xids.value_or(std::vector<std::uint32_t>{})) {
    XidCount& xid = xids[xids.size() < most_xid_codes || xids.contains(code) ? code : other_xid];
    xid = {xid.count + 1, now.count()};
    last_xid = code;
  }
  std::map<std::string, Holding> before = std::exchange(holdings, {});
  if (sample.status != GpuStatus::ok) return;

  last_good_sample = sample.time;
  if (const std::optional<double> counter = sample.energy.counter_j) {
    // The counter falls when the driver is reloaded.
    energy_j = energy_j.value_or(0) + std::max(0.0, *counter - energy_counter_j.value_or(*counter));
    energy_counter_j = counter;
  }
  for (const GpuPart& part : parts_of(sample, allocations)) {
    holdings[part.instance_id()] = next_holding(sample, part, before[part.instance_id()]);
  }
}

void recall_missing_gpus(GpuSnapshot& snapshot, const GpuHistories& histories) {
  std::vector<GpuSample>& gpus = snapshot.gpus;
  for (const auto& entry : histories) {
    const GpuIdentity& known = entry.second.identity;
    const auto is_it = [&](const GpuSample& gpu) { return gpu.identity.uuid == known.uuid; };
    if (std::any_of(gpus.begin(), gpus.end(), is_it)) continue;
    const auto nameless = std::find_if(gpus.begin(), gpus.end(), [&](const GpuSample& gpu) {
      return gpu.status != GpuStatus::ok && gpu.identity.uuid.empty() &&
             gpu.identity.index == known.index;
    });
    if (nameless != gpus.end()) {
      nameless->identity = known;
    } else {
      gpus.push_back({.identity = known,
                      .status = GpuStatus::lost,
                      .problem = "the driver no longer lists " + known.uuid});
    }
  }
}

}  // namespace gpuwhy
