#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>

/// What the scripts that merge traces write into a process's id or name, such as "[TP00-DP01] 500"
/// or "python (rank 3)".
namespace gpuwhy::recording {

/// Its numbers for rank, node or worker, DP, PP, TP or local rank, and EP. Outermost first.
using RankLabel = std::array<std::optional<int>, 6>;

struct LabelledId {
  std::optional<RankLabel> label;
  std::optional<std::int64_t> number;  ///< The last one that is no part of the label.
};

LabelledId parse_labelled_id(std::string_view text);

/// One of the labels' numbers if that tells them all apart, or else their positions.
std::map<RankLabel, int> ranks_of(const std::set<RankLabel>& labels);

}  // namespace gpuwhy::recording
