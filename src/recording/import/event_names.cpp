#include "recording/import/event_names.hpp"

#include <algorithm>
#include <string>

#include "support/text.hpp"

namespace gpuwhy::recording {

CopyDirection copy_direction(std::string_view name) {
  if (!name.starts_with("Memcpy")) return CopyDirection::unknown;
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

CallKind overhead_kind(std::string_view name) {
  std::string words = lower_case(name);
  std::replace(words.begin(), words.end(), '_', ' ');
  if (contains(words, "command buffer full")) return CallKind::queue_full;
  const bool loads_code = contains(words, "loading") || contains(words, "compil");
  return loads_code ? CallKind::compile : CallKind::tracer;
}

RangeKind pytorch_range_kind(std::string_view name) {
  // Autograd's nodes are named like "ReluBackward1".
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const bool is_node = stem.ends_with("Backward") && stem != "Backward" && !contains(stem, " ");
  const bool is_operator = contains(name, "::") || is_node || name.ends_with('_');
  return is_operator ? RangeKind::framework_operator : RangeKind::annotation;
}

}  // namespace gpuwhy::recording
