#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/samples.hpp"
#include "serve/sources/allocation.hpp"

namespace gpuwhy {

struct XidCount {
  std::uint64_t count = 0;
  double last_unix_s = 0;
};

/// Who holds a GpuPart, and since when it has done nothing for them.
struct Holding {
  std::set<std::string> holders;
  std::optional<SampleClock::time_point> idle_since;
  std::optional<double> idle_s;  ///< 0 if it is free or busy; absent if that cannot be told.
};

/// What is remembered of one GPU, across its loss and restarts of the driver.
struct GpuHistory {
  GpuIdentity identity;
  std::optional<SampleClock::time_point> last_good_sample;
  std::optional<double> energy_j;  ///< Since the first sample.
  std::optional<double> energy_counter_j;
  std::map<std::uint32_t, XidCount> xids;
  std::optional<std::uint32_t> last_xid;
  std::map<std::string, Holding> holdings;  ///< By GpuPart::instance_id().

  void add(const GpuSample& sample, const std::vector<Allocation>& allocations);
};

/// By UUID.
using GpuHistories = std::map<std::string, GpuHistory>;

/// Adds, as lost, the GPUs that were seen before and that the driver no longer names.
void recall_missing_gpus(GpuSnapshot& snapshot, const GpuHistories& histories);

}  // namespace gpuwhy
