#include "analysis/skim/rank_sample.hpp"

#include <cmath>
#include <utility>

#include "support/column_medians.hpp"

namespace gpuwhy {
namespace {

/// Half of what makes a straggler, which leaves room for the skim's error.
constexpr double most_difference_of_like = 0.04;
/// A choice: with like files in order of their waiting, each of these stands for about 6% of them.
constexpr std::size_t least_sampled_files = 16;

}  // namespace

std::vector<std::size_t> sample_weights(const std::vector<std::optional<Skim>>& files) {
  std::vector<Skim::Figures> ranks;
  std::map<std::size_t, std::size_t> files_by_ranks;
  for (const std::optional<Skim>& file : files) {
    if (!file || file->ranks.empty()) continue;
    ranks.insert(ranks.end(), file->ranks.begin(), file->ranks.end());
    ++files_by_ranks[file->ranks.size()];
  }
  std::vector<std::size_t> weights(files.size(), 1);
  if (ranks.empty()) return weights;
  const std::size_t usual_ranks =
      std::ranges::max_element(files_by_ranks, {}, [](auto& each) { return each.second; })->first;
  const auto is_usual = [usual = column_medians(std::move(ranks))](const Skim::Figures& rank) {
    return std::ranges::equal(
        rank, usual, [](double a, double b) { return std::abs(a - b) <= most_difference_of_like; });
  };

  std::vector<std::pair<double, std::size_t>> alike;  // Waiting, and position.
  bool is_first = true;
  for (std::size_t at = 0; at < files.size(); ++at) {
    const std::optional<Skim>& file = files[at];
    // The first rank often has duties of its own, such as logs and checkpoints.
    if (!file || std::exchange(is_first, false)) continue;
    if (file->ranks.size() == usual_ranks && std::ranges::all_of(file->ranks, is_usual))
      alike.emplace_back(file->ranks[0][1], at);
  }
  std::ranges::sort(alike);
  // Stragglers are found by the median of the ranks that are read, so like ones must be the most.
  const std::size_t sampled =
      std::min(alike.size(), std::max(least_sampled_files, 2 * (files.size() - alike.size())));
  for (const auto& [waiting, at] : alike) weights[at] = 0;
  for (std::size_t i = 0; i < sampled; ++i) {
    const std::size_t first = i * alike.size() / sampled;
    const std::size_t end = (i + 1) * alike.size() / sampled;
    weights[alike[(first + end) / 2].second] = end - first;
  }
  return weights;
}

}  // namespace gpuwhy
