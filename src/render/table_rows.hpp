#pragma once

#include <string>
#include <vector>

namespace gpuwhy {

/// A name, then figures. The first row is the heading.
using TableRows = std::vector<std::vector<std::string>>;

}  // namespace gpuwhy
