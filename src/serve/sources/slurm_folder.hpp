#pragma once

#include <string>
#include <vector>

#include "serve/sources/allocation.hpp"

namespace gpuwhy {

/// Reads a file for each job, named by its id, whose words are its devices and `user=NAME`.
/// A folder that does not exist holds no jobs. Throws Error if it cannot be read.
std::vector<Allocation> read_slurm_folder(const std::string& folder);

}  // namespace gpuwhy
