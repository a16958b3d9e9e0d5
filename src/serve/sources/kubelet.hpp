#pragma once

#include <string>
#include <vector>

#include "serve/sources/allocation.hpp"
#include "serve/stop_signal.hpp"

namespace gpuwhy {

/// The NVIDIA devices that kubelet's pod-resources API lists. Throws Error with the cause.
std::vector<Allocation> ask_kubelet(const std::string& socket_path, const StopSignal& stop);

}  // namespace gpuwhy
