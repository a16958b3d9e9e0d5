#pragma once

#include "analysis/collectives/call_finder.hpp"
#include "model/idle_cause.hpp"

namespace gpuwhy {

/// What a GPU did before a collective, since the last one that held all the same ranks began.
struct LeadUp {
  float work_ns = 0;  ///< Computing and copying.
  ByCause<float> idle_ns{};

  void add(const LeadUp& other, double factor);
  double ns() const;
};

/// One rank's part in one collective.
struct CollectiveRun {
  Interval time;
  std::uint64_t order = 0;  ///< These two: as in CollectiveCall.
  std::uint64_t bytes = 0;
  float weight = 0;  ///< Its segment's, so 0 in start-up.
  std::optional<LeadUp> lead_up{};

  double ns() const { return double(time.length()); }
};

/// One rank's part in a series.
struct Series {
  /// A choice: this many give shares to about a point.
  static constexpr std::size_t most_runs = 4096;

  std::uint32_t ranks = 0;
  bool lacks_bytes = false;
  double count = 0;  ///< These three: as traced.
  double bytes = 0;
  double ns = 0;
  double untraced_count = 0;  ///< These two: estimated for the time between trace windows.
  double untraced_ns = 0;
  double counted_bytes = 0;  ///< These two: without start-up and cut steps.
  double counted_ns = 0;
  double weighted_ns = 0;  ///< As in a Profile.
  /// A sample that all ranks choose alike: by a hash of their order, or without one the first.
  std::vector<CollectiveRun> runs;
  int halvings = 0;
  bool has_first_only = false;

  void keep(const CollectiveRun& run);
  void thin(std::size_t most);
  /// Takes in the runs that follow its own.
  void append(const Series& later);
};

using RankCollectives = std::map<SeriesKey, Series>;

}  // namespace gpuwhy
