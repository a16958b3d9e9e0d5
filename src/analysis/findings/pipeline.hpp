#pragma once

#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

/// Whether the ranks mostly wait in sends and receives between pipeline stages.
bool is_pipeline(const Summary& run);

}  // namespace gpuwhy
