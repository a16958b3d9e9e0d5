#include "gpuwhy/performance_stats.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ostream>

namespace gpuwhy {

std::string PerformanceStats::generate_report() const {
  const auto figure = [](double value, const char* unit) -> std::string {
    return std::isfinite(value) ? fmt::format("{:.2f}{}", value, unit) : "n/a";
  };
  return fmt::format("GPU Utilization: {}\nMemory Usage: {}\nThroughput: {}",
                     figure(gpu_utilization * 100, "%"), figure(memory_usage * 100, "%"),
                     figure(throughput, " ops/s"));
}

bool PerformanceStats::operator==(const PerformanceStats& other) const {
  const auto same = [](double left, double right) {
    return left == right || (std::isnan(left) && std::isnan(right));
  };
  return same(gpu_utilization, other.gpu_utilization) && same(memory_usage, other.memory_usage) &&
         same(throughput, other.throughput);
}

std::ostream& operator<<(std::ostream& stream, const PerformanceStats& stats) {
  return stream << fmt::format(
             "PerformanceStats{{gpu_utilization={}, memory_usage={}, throughput={}}}",
             stats.gpu_utilization, stats.memory_usage, stats.throughput);
}

}  // namespace gpuwhy
