#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>

namespace gpuwhy {

/// How readily the L2 cache evicts a line: as usual, first, or last.
enum class AccessProperty : unsigned { normal = 0, streaming = 1, persisting = 2 };

/// A cache hint for one range of memory, in the layout of `CUaccessPolicyWindow`.
/// With `num_bytes` 0 there is no window.
struct AccessPolicyWindow {
  void* base_ptr = nullptr;
  std::size_t num_bytes = 0;
  float hit_ratio = 0;  ///< The share of the range, 0 to 1, that gets `hit_prop`.
  AccessProperty hit_prop = AccessProperty::normal;
  AccessProperty miss_prop = AccessProperty::normal;  ///< For the rest. Never `persisting`.

  bool operator==(const AccessPolicyWindow&) const = default;
};

/// A window, and the part of the cache that is set aside for persisting lines.
/// Whichever of the two is absent is left as it is, so `L2Policy{}` changes nothing.
struct L2Policy {
  AccessPolicyWindow window{};
  std::optional<std::size_t> set_aside_bytes{};

  bool operator==(const L2Policy&) const = default;
};

/// A buffer, or the allocation that holds it.
struct MemoryRange {
  const void* base_ptr = nullptr;
  std::size_t num_bytes = 0;

  bool operator==(const MemoryRange&) const = default;
};

enum class L2Support {
  full,
  fixed_set_aside,  ///< Under MPS, whose server fixes the set-aside when it starts.
  no_set_aside,     ///< In a MIG instance: no line can persist.
  none,             ///< Before Ampere.
};

/// What a GPU allows.
struct L2Limits {
  L2Support support = L2Support::full;
  std::size_t cache_bytes = 0;
  std::size_t max_window_bytes = 0;
  std::size_t max_set_aside_bytes = 0;

  bool operator==(const L2Limits&) const = default;
};

/// The rule that a window or policy breaks.
struct L2Problem {
  std::string rule{};     ///< A stable id, such as `window-too-large`.
  std::string message{};  ///< The rule in words, with the values.

  bool operator==(const L2Problem&) const = default;
};

/// The first rule that `window` breaks, the driver's own rules first. Needs no GPU or driver.
/// `allocation` is the one that holds `base_ptr`: empty if none does, absent if that is not known.
std::optional<L2Problem> check_window(const AccessPolicyWindow& window, const L2Limits& limits,
                                      const std::optional<MemoryRange>& allocation = {});

/// The same for the size of a set-aside.
std::optional<L2Problem> check_set_aside(std::size_t bytes, const L2Limits& limits);

std::ostream& operator<<(std::ostream& stream, AccessProperty property);
std::ostream& operator<<(std::ostream& stream, const AccessPolicyWindow& window);
std::ostream& operator<<(std::ostream& stream, const L2Policy& policy);
std::ostream& operator<<(std::ostream& stream, const L2Problem& problem);

/// A sentence that says what is possible on such a GPU, and why.
std::ostream& operator<<(std::ostream& stream, L2Support support);

}  // namespace gpuwhy
