#include "analysis/code/code_times.hpp"

#include <cmath>

#include "analysis/code/module_path.hpp"

namespace gpuwhy {
namespace {

/// These keep a testlog small. What they leave out joins the rest of its part.
constexpr std::size_t most_code_rows = 100;
constexpr double least_code_share = 0.001;

std::string_view part_of_work(CostKind kind) { return id_of(part_of(kind)); }

}  // namespace

void CodeTimes::add(const Profile& steps, const std::map<OpSymbol, WorkSites::Work>& work,
                    const Catalog& file) {
  ns_ += steps.ns;
  // Operations overlap, so they share their part's time by their durations.
  std::map<std::string_view, std::pair<double, double>> parts;
  for (std::size_t kind = 0; kind < cost_kinds; ++kind)
    parts[part_of_work(CostKind(kind))].first += steps.busy[kind].ns;
  for (const auto& [symbol, each] : work) parts[part_of_work(each.kind)].second += each.ns;
  for (const auto& [symbol, each] : work) {
    const auto [part_ns, all_ns] = parts[part_of_work(each.kind)];
    if (all_ns > 0) add_cost(part_of_work(each.kind), part_ns * each.ns / all_ns, each.blame, file);
  }
  for (const IdleCauseName& name : idle_causes) {
    const Cost& cost = steps.idle[name.cause];
    const double queued_ns =
        name.cause == IdleCause::launch ? std::min(cost.ns, steps.queue_latency_ns) : 0;
    add_cost(name.id, queued_ns, {}, file);
    add_cost(name.id, cost.ns - queued_ns, cost.blame, file);
  }
  labels_.clear();
}

void CodeTimes::add_cost(std::string_view part, double ns, const Blame& blame,
                         const Catalog& file) {
  if (ns <= 0) return;
  Table lines;
  Table modules;
  double all = 0;
  for (const auto& [stack, weight] : std::map{blame.stacks().begin(), blame.stacks().end()}) {
    const auto [known, is_new] = labels_.try_emplace(stack);
    if (is_new) {
      Blame alone;
      alone.add_stack(stack, 1);
      known->second = {alone.place(file), module_path(stack, file)};
    }
    const auto& [line, module] = known->second;
    lines.try_emplace({part, line.where}, Time{line.source}).first->second.ns += weight;
    modules[{part, module}].ns += weight;
    all += weight;
  }
  // Ranges, and the stacks of an imported trace, are exact.
  const bool is_sampled = all > 0 && file.run.origin == Origin::recording;
  if (all == 0) {
    for (const auto& [range, weight] : std::map{blame.ranges().begin(), blame.ranges().end()}) {
      lines[{part, std::string{range_family(file.names[range])}}].ns += weight;
      all += weight;
    }
    if (all == 0) lines[{part, ""}].ns = all = 1;
    modules[{part, ""}].ns = all;
  }
  const double samples = is_sampled ? blame.effective_samples() : 0;
  for (const auto& [sums, table] : {std::pair{&lines_, &lines}, std::pair{&modules_, &modules}}) {
    for (const auto& [key, time] : *table) {
      Time& sum = sums->try_emplace(key, Time{time.source}).first->second;
      const double share = time.ns / all;
      sum.ns += share * ns;
      // A place that n samples missed may still have 3/n of the time. The second term makes that
      // three standard errors of a difference.
      if (is_sampled)
        sum.variance += ns * ns * (share * (1 - share) / samples + std::pow(samples + 1, -2) / 2);
    }
  }
}

std::vector<CodeTime> CodeTimes::rows_of(const Table& table) const {
  std::vector<CodeTime> rows;
  std::map<std::string, double> rests;
  for (const auto& [key, time] : table) {
    const double share = std::min(1.0, time.ns / ns_);
    if (key.second.empty() || share < least_code_share) {
      rests[std::string{key.first}] += share;
    } else {
      rows.push_back(
          {std::string{key.first}, key.second, time.source, share, std::sqrt(time.variance) / ns_});
    }
  }
  std::ranges::stable_sort(rows, std::greater{}, &CodeTime::share);
  for (; rows.size() > most_code_rows; rows.pop_back())
    rests[rows.back().part] += rows.back().share;
  for (const auto& [part, share] : rests) {
    if (share > 0) rows.push_back({.part = part, .share = std::min(1.0, share)});
  }
  return rows;
}

void CodeTimes::fill(Report& report) const {
  if (ns_ <= 0) return;
  report.lines = rows_of(lines_);
  report.modules = rows_of(modules_);
  if (!report.modules.empty() && report.modules[0].where.empty()) report.modules.clear();
}

}  // namespace gpuwhy
