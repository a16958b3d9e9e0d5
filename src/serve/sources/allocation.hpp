#pragma once

#include <string>

#include "model/samples.hpp"

namespace gpuwhy {

/// A device that a scheduler has given to a container or a job, which need not run anything on it.
struct Allocation {
  std::string device;  ///< In any of the spellings that `parts_of` knows.
  Workload holder;
  std::string sluid{};  ///< What Slurm 26.05 names the job's cgroup.
};

}  // namespace gpuwhy
