#pragma once

#include <span>

#include "model/report.hpp"

namespace gpuwhy {

/// A report, and the time that the shares of its lines and modules are of.
struct TimedReport {
  const Report* report = nullptr;
  double seconds = 0;
};

/// Subtracts the mean of one side's runs from the other's. Neither side is empty. Nothing
/// accounts for a change whose sign is not that of `expected`.
CodeChanges code_changes(std::span<const TimedReport> before, std::span<const TimedReport> after,
                         double expected = 1);

}  // namespace gpuwhy
