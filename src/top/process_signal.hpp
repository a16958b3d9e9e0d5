#pragma once

#include <optional>
#include <string>

#include "model/samples.hpp"

namespace gpuwhy::top {

/// Why `process` may not be signalled, if so.
std::optional<std::string> objection_to_signal(const GpuProcess& process);

/// Signals the very process that was sampled, never a later holder of its pid. Returns the reason
/// if that fails.
std::optional<std::string> send_signal(const GpuProcess& process, int number);

}  // namespace gpuwhy::top
