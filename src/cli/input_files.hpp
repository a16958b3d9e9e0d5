#pragma once

#include <string>
#include <vector>

namespace gpuwhy {

/// The files that these arguments name: a folder stands for one job's recordings or traces in it.
std::vector<std::string> input_files(const std::vector<std::string>& arguments);

}  // namespace gpuwhy
