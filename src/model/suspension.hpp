#pragma once

#include "model/events.hpp"

namespace gpuwhy {

/// Time in which the job could not run: it was stopped by a signal, or frozen with its cgroup.
struct Suspension {
  Nanos start = 0;
  Nanos end = 0;

  static constexpr TableNumber table = 13;
  static constexpr void columns(auto& /*row*/, auto /*column*/) {}
  bool operator==(const Suspension&) const = default;
};

}  // namespace gpuwhy
