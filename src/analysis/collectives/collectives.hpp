#pragma once

#include "analysis/profile/stack_table.hpp"
#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// A job's collectives, joined across its ranks.
class Collectives {
 public:
  /// The file stands for `weight` like ones.
  void add(const PlannedFile& /*file*/, std::size_t /*weight*/, StackTable& /*code*/) {}
  void fill(Report& /*report*/) const {}
};

}  // namespace gpuwhy
