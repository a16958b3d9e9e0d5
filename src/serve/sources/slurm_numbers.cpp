#include "serve/sources/slurm_numbers.hpp"

#include <algorithm>
#include <utility>

#include "monitor/host/kernel_text.hpp"

namespace gpuwhy {

bool SlurmNumbers::update(const GpuSample& gpu) {
  const GpuIdentity& identity = gpu.identity;
  // Slurm does not renumber for a GPU that is lost.
  if (gpu.status != GpuStatus::ok && layouts_.contains(identity.index)) return false;
  Layout layout{.has_mig = gpu.mig_enabled,
                .minor_number = identity.minor_number.value_or(identity.index)};
  if (!layout.has_mig) layout.uuids.push_back(identity.uuid);
  for (const MigInstance& instance : gpu.mig_instances) layout.uuids.push_back(instance.uuid);
  return std::exchange(layouts_[identity.index], layout) != layout;
}

std::map<std::string, std::string> SlurmNumbers::uuids_by_number() const {
  // Each number depends on the GPUs before it, and one of those has not answered yet.
  if (std::cmp_not_equal(layouts_.rbegin()->first + 1, layouts_.size())) return {};
  // A gres.conf lists the devices GPU by GPU. AutoDetect sorts them by their place in their Links,
  // which is a whole GPU's index but an instance's place in its GPU, and then by device file.
  struct Device {
    std::pair<int, int> place;
    const std::string* uuid;
  };
  std::vector<Device> listed;
  for (const auto& [index, layout] : layouts_) {
    int place = layout.has_mig ? 0 : index;
    for (const std::string& uuid : layout.uuids) {
      listed.push_back({{place++, layout.minor_number}, &uuid});
    }
  }
  std::vector<Device> detected = listed;
  std::ranges::stable_sort(detected, {}, &Device::place);
  std::map<std::string, std::string> uuids;
  for (std::size_t number = 0; number < listed.size(); ++number) {
    if (listed[number].uuid == detected[number].uuid) {
      uuids[std::to_string(number)] = *listed[number].uuid;
    }
  }
  return uuids;
}

std::vector<Allocation> SlurmNumbers::resolve(std::vector<Allocation> allocations) const {
  const auto has_mig = [](const auto& entry) { return entry.second.has_mig; };
  if (std::ranges::none_of(layouts_, has_mig)) return allocations;
  std::map<std::string, std::string> uuids = uuids_by_number();
  for (Allocation& allocation : allocations) {
    if (whole_number(allocation.device)) allocation.device = uuids[allocation.device];
  }
  return allocations;
}

}  // namespace gpuwhy
