#include "analysis/settings/l2_fit.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gpuwhy {
namespace {

/// Bounds each map, and the work for each call.
constexpr std::size_t most_followed = 256;
constexpr std::uint64_t least_wasted_bytes = 4 << 20;

std::uint64_t persisting_bytes(const L2Call& window) {
  const auto ratio = std::bit_cast<float>(window.hit_ratio_bits);
  if (window.hit_prop != AccessProperty::persisting || !(ratio > 0)) return 0;
  constexpr std::uint64_t beyond_any_window = std::uint64_t{1} << 40;
  const auto bytes = static_cast<double>(std::min(window.bytes, beyond_any_window));
  return static_cast<std::uint64_t>(bytes * std::min(ratio, 1.0F));
}

template <class Map>
auto* entry_if_room(Map& map, const typename Map::key_type& key) {
  return map.size() < most_followed || map.contains(key) ? &map[key] : nullptr;
}

}  // namespace

void L2Fit::add(const L2Call& call) {
  if (!default_set_aside_) default_set_aside_ = set_aside_ = call.set_aside_before;
  if (call.error != 0) return;
  if (call.target != L2Target::set_aside) return add_window(call);
  advance(call.start);
  // A job that lowers its own set-aside in mid-work is done with its windows, whose streams may be
  // gone.
  if (set_aside_call_ && call.start > work_.start && call.set_aside_after < set_aside_)
    windows_.clear();
  set_aside_ = call.set_aside_after;
  set_aside_call_ = call;
}

void L2Fit::add_window(const L2Call& call) {
  const std::uint64_t bytes = persisting_bytes(call);
  if (auto* most = entry_if_room(most_by_base_, call.base)) *most = std::max(*most, bytes);
  if (call.target == L2Target::launch) {
    ++launches_;
    if (!overflows(call)) return;
    if (overflowing_launches_++ == 0) launch_overflow_ = {*set_aside_, bytes, call};
    return;
  }
  advance(call.start);
  const std::pair key{call.target, call.handle};
  if (bytes == 0) {
    windows_.erase(key);
  } else if (L2Call* window = entry_if_room(windows_, key)) {
    *window = call;
  }
}

bool L2Fit::overflows(const L2Call& window) const {
  return set_aside_ && persisting_bytes(window) > *set_aside_ + *set_aside_ / 10;
}

void L2Fit::advance(Nanos time) {
  const Nanos held = Interval{std::exchange(since_, time), time}.within(work_).length();
  if (held <= 0 || !set_aside_) return;
  const auto hold = [&](auto& map, std::uint64_t key, const L2Misfit& misfit) {
    Held* entry = entry_if_room(map, key);
    if (entry == nullptr) return;
    if (entry->time == 0) entry->misfit = misfit;
    entry->time += held;
  };
  if (set_aside_call_ && set_aside_ > default_set_aside_) {
    hold(raised_set_asides_, *set_aside_, {*set_aside_, 0, *set_aside_call_});
  }
  const auto largest = std::max_element(windows_.begin(), windows_.end(), [](auto& a, auto& b) {
    return persisting_bytes(a.second) < persisting_bytes(b.second);
  });
  if (largest == windows_.end() || !overflows(largest->second)) return;
  const std::uint64_t bytes = persisting_bytes(largest->second);
  hold(overflows_, bytes, {*set_aside_, bytes, largest->second});
}

std::optional<L2Misfit> L2Fit::finish() {
  advance(work_.end);
  const auto lasts = [&](const Held& held) { return held.time * 5 >= work_.length(); };
  for (const auto& [bytes, held] : overflows_) {
    if (lasts(held)) return held.misfit;
  }
  if (overflowing_launches_ * 2 > launches_) return launch_overflow_;

  if (most_by_base_.size() == most_followed) return std::nullopt;
  std::uint64_t wanted = 0;
  for (const auto& [base, bytes] : most_by_base_) wanted += bytes;
  for (auto& [bytes, held] : raised_set_asides_) {
    // The driver rounds a request up, which is not the job's fault.
    const std::uint64_t asked = std::min(bytes, held.misfit.call.bytes);
    if (!lasts(held) || asked < 2 * wanted || asked < wanted + least_wasted_bytes) continue;
    held.misfit.persisting_bytes = wanted;
    return held.misfit;
  }
  return std::nullopt;
}

}  // namespace gpuwhy
