#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

/// Notes which language and frameworks a file's job uses, and their settings.
void add_frameworks(const EventSource& source, Summary& summary);

}  // namespace gpuwhy
