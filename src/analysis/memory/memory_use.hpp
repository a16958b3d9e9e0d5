#pragma once

#include "analysis/profile/stack_table.hpp"
#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// What holds a job's GPU memory, and how that grows.
class MemoryUse {
 public:
  /// The file stands for `weight` like ones.
  void add(const PlannedFile& /*file*/, std::size_t /*weight*/, StackTable& /*code*/) {}
  void fill(Report& /*report*/) const {}
};

}  // namespace gpuwhy
