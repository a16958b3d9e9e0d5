#pragma once

#include <string>
#include <vector>

namespace gpuwhy {

/// Throws InputError, with a list to choose from, if a folder's recordings or traces are of
/// several jobs or runs.
void check_one_job(const std::string& folder, const std::vector<std::string>& files);

}  // namespace gpuwhy
