#pragma once

#include <optional>

#include "analysis/replay/graph.hpp"

namespace gpuwhy {

/// Replays whole steps of several ranks together. They meet in each collective, which ends its
/// transfer's time after the last has come. All must run the same collectives in each step.
class JointReplay {
 public:
  /// Nothing unless all graphs are cyclic, and have the same number of collectives in a step.
  static std::optional<JointReplay> of(std::span<const Graph> ranks);

  /// For those graphs, edited or not, or for some of them.
  double step_ns(std::span<const Graph> ranks) const;
  std::size_t collectives_in_step() const { return transfer_ns_.size(); }

 private:
  std::vector<double> transfer_ns_;  ///< By place in a step.
};

}  // namespace gpuwhy
