#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

/// Adds one file's GPUs, ranks and totals. Files share no clock, so each is analysed on its own.
void summarise(const EventSource& source, const StepOptions& options, Summary& summary);

}  // namespace gpuwhy
