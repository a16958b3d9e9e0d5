#pragma once

#include <string>
#include <vector>

#include "serve/sources/allocation.hpp"

namespace gpuwhy {

/// Reads a file for each job, named by its id, whose words are its devices, `user=NAME` and
/// `sluid=SLUID`. A folder that does not exist holds no jobs. Throws Error if it cannot be read.
std::vector<Allocation> read_slurm_folder(const std::string& folder);

/// Gives processes that are known only by their SLUID their job's id.
void replace_sluids(std::vector<GpuProcess>& processes, const std::vector<Allocation>& allocations);

}  // namespace gpuwhy
