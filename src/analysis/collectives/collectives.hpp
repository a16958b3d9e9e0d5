#pragma once

#include "analysis/collectives/lateness.hpp"
#include "model/report.hpp"

namespace gpuwhy {

struct RankSummary;
struct Summary;

/// A choice: with a smaller share of waiting, it does not matter who was last.
constexpr double least_telling_wait = 0.1;

/// A job's collectives, joined across its ranks.
struct Collectives {
  std::vector<CollectiveTotal> totals;
  /// The share of their time after start-up that is a wait for the last rank. Absent unless nearly
  /// all of that time was compared among all its ranks.
  std::optional<double> waiting_share;
  Lateness lateness;

  void fill(Report& report) const { report.collectives = totals; }
};

/// Bounds the memory of all ranks' samples. Call it after adding each rank.
void thin_collectives(std::vector<RankSummary>& ranks);

Collectives join_collectives(const Summary& run);

}  // namespace gpuwhy
