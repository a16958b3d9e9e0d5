#pragma once

#include "top/frame.hpp"
#include "top/line.hpp"

namespace gpuwhy::top {

/// The machine's name, GPUs and driver, and a line of the host's figures if it is sampled.
Lines heading(const Frame& frame, int width);

/// Faults with their remedies, gravest first, and then why figures are missing.
Lines notices(const Frame& frame, int width);

/// What is wrong with the driver. Empty if nothing is.
Lines driver_notice(const DriverState& driver, int width);

}  // namespace gpuwhy::top
