#include "analysis/findings/gain.hpp"

#include <fmt/format.h>

#include <cmath>

#include "support/units.hpp"

namespace gpuwhy {

Speedup speedup_from_saving(double least, double most) {
  const auto ratio = [](double saved) { return 1 / (1 - std::clamp(saved, 0.0, 0.999)); };
  const Speedup range{ratio(std::min(least, most)), ratio(most)};
  if (range.high <= 2 * range.low) return range;
  const double low = std::sqrt(range.low * range.high / 2);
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
