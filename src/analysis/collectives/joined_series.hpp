#pragma once

#include "analysis/collectives/lateness.hpp"

namespace gpuwhy {

/// A rank that ran a series.
struct SeriesMember {
  const Series* series = nullptr;
  int rank = 0;
  double weight = 1;  ///< As in GpuSummary.
};

/// A series, over its ranks. Whoever comes last waits for nobody, so its time is the transfer.
struct JoinedSeries {
  JoinedSeries(const std::vector<SeriesMember>& members, CollectiveKind kind);

  /// Summed over the members, by weight. Absent unless they were compared.
  std::optional<double> waiting_ns;
  double waiting_share = 0;  ///< After start-up.
  Lateness lateness;
  /// Of one rank, after start-up. Unless the ranks were compared, the time includes waiting.
  double transfer_bytes = 0;
  double transfer_ns = 0;
};

}  // namespace gpuwhy
