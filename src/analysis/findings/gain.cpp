#include "analysis/findings/gain.hpp"

#include <fmt/format.h>

#include <cmath>

#include "support/units.hpp"

namespace gpuwhy {

Speedup speedup_from_saving(double least, double most, Likely likely) {
  // What the fix saves differs between two runs by about this factor.
  constexpr double headroom = 1.1;
  const auto ratio = [](double saved) { return 1 / (1 - std::clamp(saved, 0.0, 0.999)); };
  const Speedup range{ratio(std::min(least, most)), 1 + (ratio(most) - 1) * headroom};
  if (range.high <= 2 * range.low) return range;
  // Narrowing must not make a finding of a gain that may be nothing.
  const double low = !is_worthwhile(range)    ? range.low
                     : likely == Likely::most ? range.high / 2
                                              : std::sqrt(range.low * range.high / 2);
  return {low, 2 * low};
}

double gpu_bound_share(const SteadyState& steady) {
  if (steady.time.busy() <= 0) return 0;
  return 1 - static_cast<double>(steady.hidden_by_host) / static_cast<double>(steady.time.busy());
}

std::string time_lost(const SteadyState& steady, Nanos part) {
  const std::string percent = format_percent(steady.share(part));
  if (steady.steps == 0) {
    return fmt::format("{} ({} of the time)", format_seconds(to_seconds(part)), percent);
  }
  return fmt::format("{} a step ({})", format_seconds(to_seconds(part) / steady.steps), percent);
}

std::string how_often(const SteadyState& steady, std::uint64_t count, std::string_view noun) {
  if (steady.steps == 0 || count * 10 < steady.steps * 9) return format_count(count, noun);
  return format_count((count + steady.steps / 2) / steady.steps, noun) + " a step";
}

std::string transfer_volume(const SteadyState& steady, const Cost& transfers) {
  if (steady.steps == 0) return format_bytes(transfers.bytes);
  return format_bytes(transfers.bytes / static_cast<double>(steady.steps)) + " a step";
}

}  // namespace gpuwhy
