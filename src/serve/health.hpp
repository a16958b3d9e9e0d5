#pragma once

#include <map>
#include <string>

#include "serve/machine_state.hpp"

namespace gpuwhy {

struct Health {
  /// The driver is installed and yet gives nothing, which a restart of a container may mend. One
  /// working GPU is worth more than a restart, since NVML may refuse to start beside a lost one.
  bool failing = false;
  std::map<std::string, std::string> problems;  ///< By what has them, such as "GPU 2".

  /// "ok", "degraded" or "failing", and then a line for each problem.
  std::string text() const;
};

Health health_of(const MachineState& machine);

}  // namespace gpuwhy
