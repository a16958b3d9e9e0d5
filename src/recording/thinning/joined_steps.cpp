#include "recording/thinning/joined_steps.hpp"

#include <map>
#include <random>

namespace gpuwhy::recording {

std::vector<LoggedStep> joined_steps(const EventSource& source, const ThinningPlan& plan) {
  struct Kept {
    LoggedStep slowest;
    LoggedStep other;
  };
  const Nanos interval = plan.interval_for(plan.budget.rows / 128, plan.processes.size());
  std::map<std::pair<Nanos, ProcessId>, Kept> old;
  std::vector<LoggedStep> rows;
  std::mt19937_64 random{plan.budget.rows};
  for (Cursor all{source.rows<LoggedStep>()}; const LoggedStep* row = all.next();) {
    if (row->start >= plan.recent_from) {
      rows.push_back(*row);
      continue;
    }
    auto& [slowest, other] = old[{row->start / interval, row->process}];
    LoggedStep step = *row;
    if (step.steps == 1 && step.length() > slowest.length()) std::swap(step, slowest);
    const auto steps =
        std::uint32_t(std::min<std::uint64_t>(std::uint64_t{other.steps} + step.steps, UINT32_MAX));
    if (step.steps > 0 && random() % steps < step.steps) other = step;
    other.steps = steps;
  }
  for (const auto& [key, kept] : old) rows.insert(rows.end(), {kept.slowest, kept.other});
  std::erase_if(rows, [](const LoggedStep& row) { return row.steps == 0; });
  std::ranges::stable_sort(rows, {}, &LoggedStep::start);
  return rows;
}

}  // namespace gpuwhy::recording
