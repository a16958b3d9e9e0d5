#include "serve/gpu_parts.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuwhy {
namespace {

std::set<std::string, std::less<>> names_of(const GpuSample& gpu, const MigInstance* part) {
  const GpuIdentity& identity = gpu.identity;
  std::set<std::string, std::less<>> names{identity.uuid, std::to_string(identity.index)};
  const std::string file =
      identity.minor_number ? fmt::format("nvidia{}", *identity.minor_number) : "";
  names.insert(file);
  if (part != nullptr) {
    // An index does not say which instance.
    names.erase(std::to_string(identity.index));
    names.insert(fmt::format("{}/gi{}", file, part->gpu_instance));
    for (const MigInstance& instance : gpu.mig_instances) {
      if (instance.gpu_instance != part->gpu_instance) continue;
      names.insert(instance.uuid);
      names.insert(fmt::format("MIG-{}/{}/{}", identity.uuid, instance.gpu_instance,
                               instance.compute_instance));
    }
  }
  names.erase("");
  return names;
}

std::string_view without_replica(std::string_view device) {
  return device.substr(0, std::min(device.find("::"), device.find("/vgpu")));
}

GpuPart part_of(const GpuSample& gpu, const MigInstance* instance,
                const std::vector<Allocation>& allocations) {
  GpuPart part{.instance = instance,
               .memory = instance != nullptr ? &instance->memory : &gpu.memory,
               .activity = instance != nullptr ? &instance->activity : &gpu.activity};
  if (gpu.processes) {
    for (const GpuProcess& process : *gpu.processes) {
      if (instance == nullptr || process.gpu_instance == instance->gpu_instance) {
        part.processes.push_back(&process);
      }
    }
  }
  if (allocations.empty()) return part;
  const auto names = names_of(gpu, instance);
  for (const Allocation& allocation : allocations) {
    if (names.contains(without_replica(allocation.device))) part.holders.insert(allocation.holder);
  }
  return part;
}

}  // namespace

std::string GpuPart::instance_id() const {
  return instance != nullptr ? std::to_string(instance->gpu_instance) : "";
}

std::string GpuPart::profile() const {
  const std::size_t mig = instance != nullptr ? instance->model.rfind("MIG ") : std::string::npos;
  if (mig == std::string::npos) return {};
  const std::string name = instance->model.substr(mig + 4);
  // 1c.3g.40gb is one compute instance of a 3g.40gb.
  return name.find("c.") == 1 ? name.substr(3) : name;
}

std::vector<GpuPart> parts_of(const GpuSample& gpu, const std::vector<Allocation>& allocations) {
  if (gpu.mig_instances.empty()) return {part_of(gpu, nullptr, allocations)};
  std::vector<GpuPart> parts;
  for (const MigInstance* instance : gpu_instances_of(gpu)) {
    parts.push_back(part_of(gpu, instance, allocations));
  }
  return parts;
}

}  // namespace gpuwhy
