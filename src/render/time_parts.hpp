#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/report.hpp"

namespace gpuwhy {

struct TimePart {
  std::string_view id;
  std::string_view label;
  double share;
};

/// The shares of the traced time, always in the same order.
inline std::vector<TimePart> time_parts(const TimeSplit& time) {
  std::vector<TimePart> parts{{"compute", "computing", time.share(time.compute)},
                              {"copy", "copying", time.share(time.copy)},
                              {"communication", "communicating", time.share(time.communication)}};
  for (const IdleCauseName& name : idle_causes) {
    parts.push_back({name.id, name.label, time.share(time.idle[name.cause])});
  }
  return parts;
}

/// Absent where nothing was traced.
inline std::optional<double> traced_share(const TimeSplit& time, Nanos part) {
  return time.traced() > 0 ? std::optional{time.share(part)} : std::nullopt;
}

}  // namespace gpuwhy
