#pragma once

#include "analysis/collectives/matching.hpp"

namespace gpuwhy {

/// What the last rank did more of than the others.
struct LateCause {
  std::optional<IdleCause> idle;  ///< Absent for GPU work.
  double excess_ns = 0;           ///< Of that idle time, in a typical case.
};

/// Who was waited for in collectives, and why. Those of several series add up.
class Lateness {
 public:
  /// The others waited `waiting_ns` in the mean for `runs[last]`, which is of `rank`.
  void add(const MatchedRuns& runs, std::size_t last, int rank, double waiting_ns);
  void merge(const Lateness& other);

  /// The rank that caused most of the waiting, unless the ranks take turns.
  std::optional<int> latest_rank() const;
  /// The rank that caused the most, and its share.
  std::pair<int, double> most_awaited() const;
  std::optional<LateCause> cause() const;

 private:
  /// Gives the mean in which each wait counts by its length.
  struct Waits {
    double sum = 0;
    double squares = 0;

    void add(double ns, double weight);
    void merge(const Waits& other);
    double typical() const { return sum > 0 ? squares / sum : 0; }
  };

  std::map<int, double> caused_ns_;
  Waits all_;
  Waits explained_;  ///< Those for which the last rank's lead-up was longer by about as much.
  /// Summed with its sign. A rank that is late for DDP's first bucket has less work than the others
  /// before the second, and more before the rest, which cancels out.
  LeadUp excess_;
  ByCause<Waits> idle_excesses_;
};

}  // namespace gpuwhy
