#include "analysis/timeline/readings.hpp"

#include <cmath>

namespace gpuwhy::timeline {
namespace {

void merge(ReadingGroup& group, const ReadingGroup& later) {
  group.time.end = later.time.end;
  for (std::size_t i = 0; i < counters; ++i) group.values[i].merge(later.values[i]);
}

Spread spread_of(std::optional<double> value) {
  return value && std::isfinite(*value) ? Spread{1, *value, *value, *value} : Spread{};
}

/// The same memory as the report's peak is of.
std::optional<std::uint64_t> memory_of(const GpuReading& reading, const GpuSummary& gpu) {
  return gpu.report.counters.memory_is_devices ? reading.memory_used_bytes
                                               : reading.job_memory_bytes;
}

}  // namespace

void add_readings(const EventSource& source, const Summary& summary, std::size_t most_groups,
                  File& file) {
  const Nanos width = file.extent.length() / static_cast<Nanos>(most_groups) + 1;
  const auto add = [&](std::vector<ReadingGroup>& groups, const ReadingGroup& reading) {
    const bool is_new = groups.empty() || reading.time.start - groups.back().time.start >= width;
    is_new ? groups.push_back(reading) : merge(groups.back(), reading);
  };
  for (Cursor rows{source.rows<GpuReading>()}; const auto* row = rows.next(file.extent.end);) {
    for (Overview& gpu : file.gpus) {
      if (gpu.id != row->gpu || row->start < file.extent.start) continue;
      add(gpu.readings,
          {{row->start, row->start},
           {spread_of(row->utilization), spread_of(row->activity.sm_active),
            spread_of(row->activity.tensor_active), spread_of(row->activity.dram_active),
            spread_of(memory_of(*row, summary.gpus[gpu.position])), spread_of(row->power_w)}});
    }
  }
  HostReading last;
  for (Cursor rows{source.rows<HostReading>()}; const auto* row = rows.next(file.extent.end);) {
    if (row->start < file.extent.start) continue;
    // The time of a process that has just ended may be missing from one reading.
    if (row->cpu_s && last.cpu_s && *row->cpu_s >= *last.cpu_s && row->start > last.start) {
      ReadingGroup reading{{row->start, row->start}};
      reading.values[cpu_cores] =
          spread_of((*row->cpu_s - *last.cpu_s) / to_seconds(row->start - last.start));
      add(file.host_readings, reading);
    }
    last = *row;
  }
}

std::vector<BookmarkCandidate> find_moments(const EventSource& source, const Summary& summary,
                                            const File& file) {
  std::map<GpuId, const Overview*> gpus;
  for (const Overview& gpu : file.gpus) gpus[gpu.id] = &gpu;
  std::map<std::pair<Landmark, GpuId>, BookmarkCandidate> moments;
  // The first of the heaviest is kept.
  const auto note = [&](Landmark landmark, const auto& row, double weight) {
    if (!gpus.contains(row.gpu) || !file.extent.contains(row.start)) return;
    const BookmarkCandidate candidate{
        landmark, {row.start, row.start}, weight, gpus.at(row.gpu)->position};
    BookmarkCandidate& kept = moments.try_emplace({landmark, row.gpu}, candidate).first->second;
    if (weight > kept.weight) kept = candidate;
  };
  for (Cursor rows{source.rows<GpuReading>()}; const GpuReading* row = rows.next();) {
    if (!gpus.contains(row->gpu)) continue;
    const Overview& overview = *gpus.at(row->gpu);
    const GpuSummary& gpu = summary.gpus[overview.position];
    const std::uint64_t total = gpu.report.gpu.memory_total_bytes.value_or(0);
    if (const auto used = memory_of(*row, gpu); used && total > 0) {
      note(Landmark::peak_memory, *row, static_cast<double>(*used) / static_cast<double>(total));
    }
    const bool is_steady = overview.steady && overview.steady->contains(row->start);
    if (is_steady && (row->throttle_reasons.value_or(0) & gpu.throttling.reasons) != 0) {
      note(Landmark::throttling, *row, gpu.throttling.share);
    }
  }
  for (Cursor calls{source.rows<L2Call>()}; const L2Call* call = calls.next();) {
    if (call->error != 0) note(Landmark::refused_l2_call, *call, 0);
  }
  for (Cursor calls{source.rows<ViewCall>()}; const ViewCall* call = calls.next();) {
    if (call->error != 0) note(Landmark::refused_view, *call, 0);
  }
  std::vector<BookmarkCandidate> candidates;
  candidates.reserve(moments.size());
  for (const auto& [key, candidate] : moments) candidates.push_back(candidate);
  return candidates;
}

void coarsen(std::vector<ReadingGroup>& groups, std::size_t most) {
  while (groups.size() > most) {
    std::vector<ReadingGroup> pairs;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      i % 2 == 0 ? pairs.push_back(groups[i]) : merge(pairs.back(), groups[i]);
    }
    groups = std::move(pairs);
  }
}

}  // namespace gpuwhy::timeline
