#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

Headline headline_of(const Summary& run);

/// One sentence on what limits the job. Empty without a trace.
std::string bound_of(const Summary& run, const Headline& headline);

}  // namespace gpuwhy
