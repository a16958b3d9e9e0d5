#pragma once

#include <deque>

#include "analysis/memory/growth.hpp"
#include "analysis/memory/picture.hpp"
#include "model/report/failure.hpp"

// What one file knows of the errors that ended its processes.
namespace gpuwhy {

/// Where a CUDA call failed.
struct FailedPlace {
  std::optional<int> rank;
  Place place;
};

/// Processes ended for lack of GPU memory. All but `places` is of the first.
struct Shortage {
  Nanos time = 0;
  std::uint64_t bytes = 0;
  std::vector<FailedPlace> places;
  std::optional<int> gpu_index;  ///< Only on a host with several.
  MemoryPicture memory;
  std::optional<MemoryGrowth> growth;
  bool loads_model = false;
  std::optional<AllocatorState> error;  ///< That the process ended by.
  bool is_cudas = true;                 ///< Else the framework refused without asking CUDA.
  Nanos level_time = 0;  ///< For which it had got by with the memory that it had a moment before.
};

/// One process's launches that may not have finished.
struct Unfinished {
  std::optional<int> rank;
  std::vector<UnfinishedKernel> rows;  ///< The likeliest first.
  std::size_t kernels = 0;
  bool is_cut = false;
  bool has_communication = false;
  bool checks_indices = false;  ///< The first one does, in a job that failed an assert.
  bool has_own_line = false;    ///< There is one launch, and its own stack was sampled.

  bool is_certain() const { return kernels == 1 && !is_cut; }
};

/// A rank's last calls of one kind on one communicator, oldest first.
struct LastCollectives {
  struct Call {
    std::uint64_t order = 0;
    std::uint64_t bytes = 0;
    bool is_recent = false;  ///< Else it may be of a group that the job has since given up.
  };

  int rank = 0;
  std::uint64_t communicator = 0;
  CollectiveKind kind = CollectiveKind::other;
  std::deque<Call> calls;
};

struct Fault {
  Nanos time = 0;
  std::uint32_t error = 0;
  FailedPlace noticed;
  Unfinished unfinished;
};

struct SeenXid {
  Nanos time = 0;
  std::uint32_t code = 0;
  std::optional<int> gpu_index;
};

struct KilledProcess {
  HostKill row;
  std::string name;
  std::string grown_name;
  FailedPlace last;
};

}  // namespace gpuwhy
