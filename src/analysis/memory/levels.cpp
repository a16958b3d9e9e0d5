#include "analysis/memory/levels.hpp"

#include <map>

namespace gpuwhy {

void LevelSeries::add(Nanos time, std::uint64_t bytes) {
  // A stretch is at most this part of its distance from the end, so there are a few thousand.
  constexpr Nanos distance_per_stretch = 64;
  if (stretches_.empty() ||
      time - stretches_.back().time.start > (time_.end - time) / distance_per_stretch) {
    stretches_.push_back({{time, time}});
  }
  Stretch& stretch = stretches_.back();
  stretch = {{stretch.time.start, time}, std::max(stretch.most, bytes), bytes};
  if (time >= time_.start && bytes <= peak_) return;
  peak_ = bytes;
  peak_time_ = std::max(time, time_.start);
}

std::uint64_t LevelSeries::ceiling(Interval time) const {
  auto at = std::ranges::partition_point(
      stretches_, [&](const Stretch& each) { return each.time.end < time.start; });
  std::uint64_t most = at != stretches_.begin() ? std::prev(at)->last : 0;
  for (; at != stretches_.end() && at->time.start <= time.end; ++at)
    most = std::max(most, at->most);
  return most;
}

Nanos LevelSeries::time_of_reaching(double bytes) const {
  const auto found = std::ranges::find_if(stretches_, [&](const Stretch& each) {
    return each.time.end >= time_.start && double(each.most) >= bytes;
  });
  return found != stretches_.end() ? found->time.end : peak_time_;
}

std::vector<GpuLevels> read_levels(const EventSource& source, Nanos until) {
  const Catalog& catalog = source.catalog();
  const LevelSeries empty{{catalog.range.time.start, until}};
  std::vector<GpuLevels> levels(catalog.gpus.size(), {empty, empty});
  std::vector<std::map<ProcessId, std::uint64_t>> held(levels.size());
  for (Cursor rows{source.rows<MemoryEvent>()}; const MemoryEvent* row = rows.next(until);) {
    if (row->kind != MemoryKind::device) continue;
    std::uint64_t& own = held[row->gpu][row->process];
    own = row->released ? own - std::min(own, row->bytes) : own + row->bytes;
    // A process that ends gives its memory back without a record.
    std::erase_if(held[row->gpu], [&](const auto& each) {
      return catalog.processes[each.first].ended.value_or(max_time) < row->start;
    });
    std::uint64_t all = 0;
    for (const auto& [process, bytes] : held[row->gpu]) all += bytes;
    levels[row->gpu].allocated.add(row->start, all);
  }
  for (Cursor rows{source.rows<GpuReading>()}; const GpuReading* row = rows.next(until);) {
    if (row->job_memory_bytes) levels[row->gpu].counted.add(row->start, *row->job_memory_bytes);
  }
  return levels;
}

}  // namespace gpuwhy
