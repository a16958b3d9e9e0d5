#include "cli/metrics_flags.hpp"

#include <fmt/format.h>

#include <charconv>
#include <string>

#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// CLI11's own booleans also take yes and no, which Triton refuses.
void add_triton_boolean(CLI::App& command, const std::string& name, bool& target,
                        const std::string& help) {
  const auto parse = [name, &target](const std::string& text) {
    const std::string word = lower_case(text);
    target = word == "true" || word == "on" || word == "1";
    if (target || word == "false" || word == "off" || word == "0") return;
    throw CLI::ValidationError{name, fmt::format("'{}' is not true, on, 1, false, off or 0", text)};
  };
  command.add_option_function<std::string>(name, parse, help)
      ->type_name("BOOL")
      ->default_str(target ? "true" : "false");
}

/// CLI11's own integers read 010 as 8, and wrap negative numbers.
void add_interval_flag(CLI::App& command, std::uint64_t& target) {
  const std::string name = "--metrics-interval-ms";
  const auto parse = [name, &target](const std::string& text) {
    const char* end = text.data() + text.size();
    const std::from_chars_result parsed = std::from_chars(text.data(), end, target);
    if (parsed.ec == std::errc{} && parsed.ptr == end &&
        target >= MetricsOptions::min_interval_ms && target <= MetricsOptions::max_interval_ms) {
      return;
    }
    throw CLI::ValidationError{
        name, fmt::format("'{}' is not a whole number from {} to {} (a day)", text,
                          MetricsOptions::min_interval_ms, MetricsOptions::max_interval_ms)};
  };
  command.add_option_function<std::string>(name, parse, "Time between samples")
      ->type_name("MS")
      ->default_str(std::to_string(target));
}

}  // namespace

void add_metrics_flags(CLI::App& command, MetricsOptions& options) {
  add_triton_boolean(command, "--allow-metrics", options.allow_metrics,
                     "Sample at all; false overrides the next two");
  add_triton_boolean(command, "--allow-gpu-metrics", options.allow_gpu_metrics,
                     "Load NVML and sample the GPUs");
  add_triton_boolean(command, "--allow-cpu-metrics", options.allow_cpu_metrics,
                     "Sample the host's CPU and memory");
  add_interval_flag(command, options.metrics_interval_ms);
}

}  // namespace gpuwhy
