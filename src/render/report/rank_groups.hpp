#pragma once

#include <optional>
#include <vector>

#include "model/report.hpp"
#include "render/table_rows.hpp"

// A large job's ranks and GPUs in a few rows: like ones share a row, and outliers come first.
namespace gpuwhy {

/// One machine's ranks or GPUs keep a row each.
constexpr std::size_t most_ungrouped_rows = 8;

/// The shares of a rank's time in its row. Absent where nothing was traced.
struct RankShares {
  explicit RankShares(const TimeSplit& time);

  std::optional<double> computing;
  std::optional<double> collectives;
  std::optional<double> other_idle;
};

std::optional<double> busy_share(const GpuReport& gpu);

/// Positions in `ranks`. Stragglers come first, then the others that are least like the usual rank.
std::vector<std::vector<std::size_t>> group_ranks(const std::vector<RankReport>& ranks);

/// `skimmed` more ranks are like the usual one.
TableRows rank_rows(const std::vector<RankReport>& ranks, std::uint64_t skimmed = 0);
TableRows gpu_rows(const std::vector<GpuReport>& gpus);

}  // namespace gpuwhy
