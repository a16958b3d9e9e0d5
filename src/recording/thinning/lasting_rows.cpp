#include "recording/thinning/lasting_rows.hpp"

#include <map>

namespace gpuwhy::recording {
namespace {

/// Allocations and launches may each take this part of the rows.
constexpr std::uint64_t rows_per_lasting_row = 64;

}  // namespace

LastingRows::LastingRows(const EventSource& source, const ThinningPlan& plan)
    : failures_from_{plan.recent_from - 60 * second} {
  add_allocations(source, plan);
  const std::size_t most = calls_.size() + plan.budget.rows / rows_per_lasting_row;
  for (Cursor rows{source.rows<LoggedLaunch>()}; const LoggedLaunch* row = rows.next();) {
    if (calls_.size() < most) calls_.emplace(row->process, row->correlation);
  }
  for (Cursor rows{source.rows<FailedCall>()}; const FailedCall* row = rows.next();) {
    if (has(*row)) calls_.emplace(row->process, row->correlation);
  }
  std::erase_if(calls_, [](const auto& call) { return call.second == 0; });
}

bool LastingRows::has(const FailedCall& call) const {
  return call.start >= failures_from_ || find_sticky_error(call.error) != nullptr;
}

void LastingRows::add_allocations(const EventSource& source, const ThinningPlan& plan) {
  std::map<std::pair<ProcessId, std::uint64_t>, MemoryEvent> held;
  for (Cursor rows{source.rows<MemoryEvent>()};
       const auto* row = rows.next(plan.recent_from - 1);) {
    if (row->released) {
      held.erase({row->process, row->address});
    } else if (row->address != 0) {
      held[{row->process, row->address}] = *row;
    }
  }
  std::vector<MemoryEvent> largest;
  largest.reserve(held.size());
  for (const auto& [key, event] : held) largest.push_back(event);
  std::ranges::stable_sort(largest, std::greater{}, &MemoryEvent::bytes);
  largest.resize(std::min(largest.size(), plan.budget.rows / rows_per_lasting_row));
  for (const MemoryEvent& event : largest) {
    allocations_.emplace(event.process, event.address, event.start);
    calls_.emplace(event.process, event.call);
  }
}

}  // namespace gpuwhy::recording
