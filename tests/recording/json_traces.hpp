#pragma once

#include <fmt/format.h>

#include "recording/tables.hpp"

namespace gpuwhy {

/// A complete event. Times are in microseconds, and `where` holds the pid and tid.
inline std::string json_event(std::string_view category, std::string_view name, double start,
                              double duration, std::string_view arguments = "",
                              std::string_view where = R"("pid":50,"tid":50)") {
  return fmt::format(R"({{"ph":"X","cat":"{}","name":"{}",{},"ts":{},"dur":{},"args":{{{}}}}})",
                     category, name, where, start, duration, arguments);
}

inline std::string json_kernel(std::string_view name, double start, double duration,
                               int correlation = 0) {
  return json_event("kernel", name, start, duration,
                    fmt::format(R"("correlation":{})", correlation), R"("pid":0,"tid":7)");
}

inline std::string json_call(std::string_view name, double start, double duration, int correlation,
                             int pid = 50) {
  return json_event("cuda_runtime", name, start, duration,
                    fmt::format(R"("correlation":{})", correlation),
                    fmt::format(R"("pid":{0},"tid":{0})", pid));
}

inline std::string json_trace(const std::vector<std::string>& events,
                              std::string_view header = "") {
  return fmt::format("{{{}\"traceEvents\":[\n{}\n]}}", header, fmt::join(events, ",\n"));
}

}  // namespace gpuwhy
