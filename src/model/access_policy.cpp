#include "gpuwhy/access_policy.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <ostream>

namespace gpuwhy {
namespace {

std::string property_name(AccessProperty property) {
  switch (property) {
    case AccessProperty::normal:
      return "normal";
    case AccessProperty::streaming:
      return "streaming";
    case AccessProperty::persisting:
      return "persisting";
  }
  return std::to_string(static_cast<unsigned>(property));
}

const char* support_in_words(L2Support support) {
  switch (support) {
    case L2Support::full:
      return "this GPU supports access policy windows and a set-aside";
    case L2Support::fixed_set_aside:
      return "under MPS the set-aside is fixed when the server starts, by "
             "CUDA_DEVICE_DEFAULT_PERSISTING_L2_CACHE_PERCENTAGE_LIMIT";
    case L2Support::no_set_aside:
      return "this GPU has no set-aside, which MIG switches off, so no line can persist";
    case L2Support::none:
      break;
  }
  return "this GPU has no access policy windows, which need compute capability 8.0 (Ampere)";
}

template <class... Values>
L2Problem l2_problem(const char* rule, fmt::format_string<Values...> text, Values&&... values) {
  return {rule, fmt::format(text, std::forward<Values>(values)...)};
}

std::optional<L2Problem> check_window_range(const AccessPolicyWindow& window,
                                            const std::optional<MemoryRange>& allocation) {
  if (window.base_ptr == nullptr) {
    return l2_problem("no-allocation", "base_ptr is null, but num_bytes is {}", window.num_bytes);
  }
  if (!allocation) return std::nullopt;
  // A base below the allocation wraps around to a large offset.
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(window.base_ptr) -
                             reinterpret_cast<std::uintptr_t>(allocation->base_ptr);
  if (offset >= allocation->num_bytes) {
    return l2_problem("no-allocation", "base_ptr {} is in no allocation that the GPU can reach",
                      window.base_ptr);
  }
  const std::size_t room = allocation->num_bytes - offset;
  if (window.num_bytes <= room) return std::nullopt;
  return l2_problem("past-allocation",
                    "num_bytes is {}, but only {} bytes follow base_ptr {} in its allocation of {} "
                    "bytes at {}",
                    window.num_bytes, room, window.base_ptr, allocation->num_bytes,
                    allocation->base_ptr);
}

}  // namespace

std::optional<L2Problem> check_window(const AccessPolicyWindow& window, const L2Limits& limits,
                                      const std::optional<MemoryRange>& allocation) {
  if (window.num_bytes > 0 && limits.support == L2Support::none) {
    return L2Problem{"unsupported", support_in_words(limits.support)};
  }
  if (window.num_bytes > limits.max_window_bytes) {
    return l2_problem("window-too-large", "num_bytes is {}, but this GPU's largest window is {}",
                      window.num_bytes, limits.max_window_bytes);
  }
  if (!(window.hit_ratio >= 0 && window.hit_ratio <= 1)) {
    return l2_problem("hit-ratio", "hit_ratio is {}, but must be from 0 to 1", window.hit_ratio);
  }
  if (window.hit_prop > AccessProperty::persisting) {
    return l2_problem("hit-prop", "hit_prop is {}, but must be normal, streaming or persisting",
                      property_name(window.hit_prop));
  }
  if (window.miss_prop > AccessProperty::streaming) {
    return l2_problem("miss-prop", "miss_prop is {}, but must be normal or streaming",
                      property_name(window.miss_prop));
  }
  if (window.num_bytes == 0) return std::nullopt;
  return check_window_range(window, allocation);
}

std::optional<L2Problem> check_set_aside(std::size_t bytes, const L2Limits& limits) {
  if (bytes == 0) return std::nullopt;
  if (limits.support != L2Support::full) {
    return L2Problem{"unsupported", support_in_words(limits.support)};
  }
  if (bytes <= limits.max_set_aside_bytes) return std::nullopt;
  return l2_problem("set-aside-too-large",
                    "the set-aside is {} bytes, but this GPU's largest is {}", bytes,
                    limits.max_set_aside_bytes);
}

std::ostream& operator<<(std::ostream& stream, AccessProperty property) {
  return stream << property_name(property);
}

std::ostream& operator<<(std::ostream& stream, const AccessPolicyWindow& window) {
  return stream << fmt::format(
             "AccessPolicyWindow{{base_ptr={}, num_bytes={}, hit_ratio={}, hit_prop={}, "
             "miss_prop={}}}",
             window.base_ptr, window.num_bytes, window.hit_ratio, property_name(window.hit_prop),
             property_name(window.miss_prop));
}

std::ostream& operator<<(std::ostream& stream, const L2Policy& policy) {
  return stream << "L2Policy{window=" << policy.window << ", set_aside_bytes="
                << (policy.set_aside_bytes ? std::to_string(*policy.set_aside_bytes) : "unchanged")
                << '}';
}

std::ostream& operator<<(std::ostream& stream, const L2Problem& problem) {
  return stream << problem.rule << ": " << problem.message;
}

std::ostream& operator<<(std::ostream& stream, L2Support support) {
  return stream << support_in_words(support);
}

}  // namespace gpuwhy
