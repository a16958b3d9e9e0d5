#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "model/events.hpp"

// A report's totals by kernel, kind of copy and range.
namespace gpuwhy {

struct KernelTotal {
  std::string name;
  std::uint64_t count = 0;
  Nanos total_ns = 0;
  LaunchShape shape;  ///< Of its longest launch.
  Nanos longest_ns = 0;
  std::uint64_t steady_count = 0;
  Nanos steady_ns = 0;
  std::uint32_t steady_gpus = 0;  ///< That ran it after start-up.
  /// Estimated for the time between windows of tracing.
  double untraced_count = 0;
  double untraced_ns = 0;

  double estimated_count() const { return static_cast<double>(count) + untraced_count; }
  double estimated_ns() const { return static_cast<double>(total_ns) + untraced_ns; }

  static constexpr std::string_view class_name = "Kernel";
  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("count", self.count);
    field("total_ns", self.total_ns);
    field.stored("longest_ns", self.longest_ns);
    field.stored("steady_count", self.steady_count);
    field.stored("steady_ns", self.steady_ns);
    field.stored("steady_gpus", self.steady_gpus, {.zero_is_unknown = true});
    field.stored("untraced_count", self.untraced_count);
    field.stored("untraced_ns", self.untraced_ns);
    field.shown("estimated_count", std::llround(self.estimated_count()));
    field.shown("estimated_total_ns", std::llround(self.estimated_ns()));
    const auto sizes = [&field](const std::string& key, auto& xyz) {
      for (const int axis : {0, 1, 2}) {
        field.stored(key + '_' + "xyz" [axis], xyz[axis], { .zero_is_unknown = true });
      }
      field.shown(key, xyz[0] == 0 ? std::nullopt : std::optional{xyz}, {"Of the longest launch"});
    };
    sizes("grid", self.shape.grid);
    sizes("block", self.shape.block);
    field.stored("registers_per_thread", self.shape.registers_per_thread,
                 {.zero_is_unknown = true});
    field.stored("shared_bytes", self.shape.shared_bytes, {.zero_is_unknown = true});
  }
};

struct CopyTotal {
  std::string kind;  ///< "host-to-device", "memset"...
  bool pageable = false;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  Nanos total_ns = 0;
  /// Estimated for the time between windows of tracing.
  double untraced_count = 0;
  double untraced_bytes = 0;
  double untraced_ns = 0;

  std::optional<double> bytes_per_s() const {
    if (total_ns <= 0 || bytes == 0) return std::nullopt;
    return static_cast<double>(bytes) / to_seconds(total_ns);
  }

  static constexpr std::string_view class_name = "Copy";
  static void fields(auto& self, auto& field) {
    field("kind", self.kind);
    field("pageable", self.pageable);
    field("count", self.count);
    field("bytes", self.bytes, {.zero_is_unknown = true});
    field("total_ns", self.total_ns);
    field.stored("untraced_count", self.untraced_count);
    field.stored("untraced_bytes", self.untraced_bytes);
    field.stored("untraced_ns", self.untraced_ns);
    field.shown("estimated_count", self.count + std::llround(self.untraced_count));
    field.shown("estimated_bytes", self.bytes + std::llround(self.untraced_bytes));
    field.shown("estimated_total_ns", self.total_ns + std::llround(self.untraced_ns));
    field.shown("bytes_per_s", self.bytes_per_s());
  }
};

struct RangeTotal {
  std::string name;
  std::uint64_t count = 0;
  Nanos total_ns = 0;
  Nanos gpu_ns = 0;

  static constexpr std::string_view class_name = "Range";
  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("count", self.count);
    field("total_ns", self.total_ns, {"On the host"});
    field("gpu_ns", self.gpu_ns, {"Of operations launched while it was the innermost range"});
  }
};

}  // namespace gpuwhy
