#include "top/figures.hpp"

#include <fmt/format.h>

namespace gpuwhy::top {

Line figure(const std::string& text, Ink ink) {
  return Line{text, text == "n/a" ? Ink::faint : ink};
}

std::string gibibytes_of(std::optional<double> used, std::optional<double> total) {
  if (!used && !total) return "n/a";
  const auto gibibytes = [](std::optional<double> bytes) -> std::string {
    if (!bytes) return "n/a";
    const double amount = *bytes / (1 << 30);
    return fmt::format("{:.{}f}", amount, amount < 99.95 ? 1 : 0);
  };
  return gibibytes(used) + "/" + gibibytes(total);
}

std::string rough_time(std::chrono::milliseconds time) {
  using namespace std::chrono_literals;
  if (time < 1s) return fmt::format("{} ms", time.count());
  if (time < 2min) return fmt::format("{:g} s", static_cast<double>(time / 100ms) / 10);
  return time < 2h ? fmt::format("{} min", time / 1min) : fmt::format("{} h", time / 1h);
}

}  // namespace gpuwhy::top
