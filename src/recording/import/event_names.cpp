#include "recording/import/event_names.hpp"

#include <algorithm>
#include <string>
#include <tuple>

#include "support/text.hpp"

namespace gpuwhy::recording {

namespace {

CopyDirection rocm_copy_direction(std::string_view name) {
  using enum CopyDirection;
  constexpr std::tuple<std::string_view, std::string_view, CopyDirection> names[] = {
      {"HostToDevice", "HOST_TO_DEVICE", host_to_device},
      {"DeviceToHost", "DEVICE_TO_HOST", device_to_host},
      {"DeviceToDevice", "DEVICE_TO_DEVICE", device_to_device},
      {"HostToHost", "HOST_TO_HOST", host_to_host}};
  constexpr std::string_view old_prefix = "Copy";
  constexpr std::string_view new_prefix = "MEMORY_COPY_";
  if (name.ends_with("2D")) name.remove_suffix(2);
  for (const auto& [old_name, new_name, direction] : names) {
    if (name.starts_with(old_prefix) && name.substr(old_prefix.size()) == old_name)
      return direction;
    if (name.starts_with(new_prefix) && name.substr(new_prefix.size()) == new_name)
      return direction;
  }
  return unknown;
}

}  // namespace

CopyDirection copy_direction(std::string_view name) {
  if (!name.starts_with("Memcpy") && !name.starts_with("MEMCPY")) return rocm_copy_direction(name);
  name = trim(name.substr(std::string_view{"Memcpy"}.size()));
  const std::size_t target = name.starts_with(std::string{name.substr(0, 1)} + "to") ? 3 : 2;
  if (name.size() <= target || (target == 2 && name[1] != '2')) return CopyDirection::unknown;
  if (name.front() == 'P') return CopyDirection::peer_to_peer;
  // The other ends are D and A, for an array on the device.
  const bool to_host = name[target] == 'H';
  if (name.front() == 'H') {
    return to_host ? CopyDirection::host_to_host : CopyDirection::host_to_device;
  }
  return to_host ? CopyDirection::device_to_host : CopyDirection::device_to_device;
}

bool set_transfer_named(std::string_view name, GpuOp& op) {
  const CopyDirection direction = copy_direction(name);
  // ROCm's runtime does some copies and all memsets with kernels of its own.
  if (direction != CopyDirection::unknown || name.starts_with("MEMORY_COPY_") ||
      name.starts_with("__amd_rocclr_copy")) {
    op.kind = OpKind::copy;
  } else if (name == "Memset" || name.starts_with("Memset ") || name == "FillBuffer" ||
             name.starts_with("__amd_rocclr_fill")) {
    op.kind = OpKind::memset;
  } else {
    return false;
  }
  op.direction = direction;
  op.name = 0;
  return true;
}

std::optional<OpKind> kind_of_xla_details(std::string_view key) {
  if (key == "kernel_details") return OpKind::kernel;
  if (key == "memcpy_details") return OpKind::copy;
  if (key == "Memset_details" || key == "memset_details") return OpKind::memset;
  return std::nullopt;
}

CallKind overhead_kind(std::string_view name) {
  std::string words = lower_case(name);
  std::replace(words.begin(), words.end(), '_', ' ');
  if (contains(words, "command buffer full")) return CallKind::queue_full;
  const bool loads_code = contains(words, "loading") || contains(words, "compil");
  return loads_code ? CallKind::compile : CallKind::tracer;
}

bool waits_for_device(std::string_view call) {
  return contains(call, "DeviceSynchronize") || contains(call, "CtxSynchronize") ||
         contains(call, "ThreadSynchronize");
}

RangeKind pytorch_range_kind(std::string_view name) {
  // Autograd's nodes are named like "ReluBackward1".
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const bool is_node = stem.ends_with("Backward") && stem != "Backward" && !contains(stem, " ");
  const bool is_operator = contains(name, "::") || is_node || name.ends_with('_');
  return is_operator ? RangeKind::framework_operator : RangeKind::annotation;
}

}  // namespace gpuwhy::recording
