#include "support/units.hpp"

#include <fmt/format.h>

#include <cmath>
#include <initializer_list>

namespace gpuwhy {
namespace {

bool is_known(std::optional<double> value) { return value && std::isfinite(*value); }

std::string with_commas(std::string digits) {
  const std::size_t sign = digits.front() == '-' ? 1 : 0;
  for (std::size_t end = digits.size(); end > sign + 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

/// The first unit counts whole things, so it gets no decimals.
std::string scaled(std::optional<double> value, double step,
                   std::initializer_list<const char*> units) {
  if (!is_known(value)) return "n/a";
  const auto* unit = units.begin();
  for (; std::abs(*value) >= 999.5 && unit + 1 != units.end(); ++unit) *value /= step;
  if (unit == units.begin()) return fmt::format("{:.0f} {}", *value, *unit);
  return fmt::format("{} {}", format_number(value), *unit);
}

}  // namespace

std::string format_number(std::optional<double> value) {
  if (!is_known(value)) return "n/a";
  const double size = std::abs(*value);
  if (size == 0 || size >= 99.95) return with_commas(fmt::format("{:.0f}", *value));
  return fmt::format("{:.{}f}", *value, size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

std::string format_seconds(std::optional<double> seconds) {
  if (!is_known(seconds)) return "n/a";
  if (*seconds == 0) return "0 s";
  return scaled(*seconds * 1e9, 1000, {"ns", "µs", "ms", "s"});
}

std::string format_bytes(std::optional<double> bytes) {
  return scaled(bytes, 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string format_bandwidth(std::optional<double> bytes_per_s) {
  return scaled(bytes_per_s, 1000, {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"});
}

std::string format_flops(std::optional<double> flops_per_s) {
  return scaled(flops_per_s, 1000,
                {"FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"});
}

std::string format_energy(std::optional<double> joules) {
  return scaled(joules, 1000, {"J", "kJ", "MJ", "GJ"});
}

std::string format_percent(std::optional<double> ratio) {
  if (!is_known(ratio)) return "n/a";
  const double percent = *ratio * 100;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return fmt::format("{:.{}f}%", percent, percent > 0 && percent < 0.95 ? 1 : 0);
}

std::string plain_decimal(double value) {
  std::string digits = fmt::format("{:.6f}", value);
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.back() == '.') digits.pop_back();
  return digits;
}

std::string format_whole(std::uint64_t count) { return with_commas(std::to_string(count)); }

std::string format_count(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_whole(count), noun, count == 1 ? "" : "s");
}

}  // namespace gpuwhy
