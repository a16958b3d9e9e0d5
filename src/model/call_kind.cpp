#include "model/call_kind.hpp"

#include <algorithm>
#include <initializer_list>

namespace gpuwhy {

namespace {

/// What follows the prefix of CUDA's runtime or driver or of HIP. Empty for any other function.
std::string_view without_api_prefix(std::string_view name) {
  for (const std::string_view prefix : {"cuda", "cu", "hipExt", "hipHcc", "hipDrv", "hip"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return {};
}

}  // namespace

std::string_view plain_call_name(std::string_view name) {
  return without_api_prefix(name).empty() ? name : name.substr(0, name.find('_'));
}

CallKind classify_call(std::string_view name) {
  name = without_api_prefix(plain_call_name(name));
  const auto starts_with = [name](std::initializer_list<std::string_view> prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [name](std::string_view prefix) { return name.starts_with(prefix); });
  };

  if (name == "GraphLaunch") return CallKind::graph_launch;
  if (name == "Launch" || starts_with({"LaunchKernel", "LaunchCooperativeKernel", "LaunchGrid",
                                       "LaunchByPtr", "LaunchMultiKernel", "ModuleLaunch"})) {
    return CallKind::launch;
  }
  if (starts_with({"Memcpy", "MemBatchDecompress"})) {
    return name.ends_with("Async") ? CallKind::async_copy : CallKind::blocking_copy;
  }
  if (name.starts_with("Memset")) return CallKind::memset;
  if (name.ends_with("Synchronize")) return CallKind::sync;
  if (starts_with({"Malloc",
                   "Free",
                   "HostAlloc",
                   "HostMalloc",
                   "HostFree",
                   "HostRegister",
                   "HostUnregister",
                   "MemAlloc",
                   "MemFree",
                   "MemHostAlloc",
                   "MemHostRegister",
                   "MemHostUnregister",
                   "MemCreate",
                   "MemRelease",
                   "MemMap",
                   "MemUnmap",
                   "MemSetAccess",
                   "ArrayCreate",
                   "Array3DCreate",
                   "ArrayDestroy",
                   "MipmappedArrayCreate",
                   "MipmappedArrayDestroy"})) {
    return CallKind::allocation;
  }
  if (starts_with({"ModuleLoad", "LibraryLoad", "FuncLoad", "LinkAdd", "LinkComplete",
                   "GraphInstantiate", "CtxCreate", "GreenCtxCreate", "DevicePrimaryCtxRetain",
                   "InitDevice"})) {
    return CallKind::compile;
  }
  return CallKind::other;
}

bool releases_memory(std::string_view name) {
  const auto words = {"Free", "Release", "Unmap", "Unregister", "Destroy"};
  return std::any_of(words.begin(), words.end(),
                     [name](const char* word) { return name.find(word) != name.npos; });
}

}  // namespace gpuwhy
