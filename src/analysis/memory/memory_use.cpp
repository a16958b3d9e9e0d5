#include "analysis/memory/memory_use.hpp"

namespace gpuwhy {
namespace {

/// Growth must have lasted this share of the run after start-up, and nearly to its end.
constexpr double least_share_of_growth = 1.0 / 3;
constexpr double most_level_time_after_growth = 1.0 / 8;
/// Less is within what an allocator's cache does.
constexpr double least_grown_share_of_gpu = 0.01;

std::optional<AllocatorState> peak_of_allocator(const EventSource& source, GpuId gpu) {
  std::optional<AllocatorState> largest;
  for (Cursor rows{source.rows<AllocatorState>()}; const AllocatorState* row = rows.next();) {
    if (!row->is_error && row->gpu == gpu && (!largest || row->in_use > largest->in_use))
      largest = *row;
  }
  return largest;
}

}  // namespace

void MemoryUse::add(const PlannedFile& file) {
  const Catalog& catalog = file.source.catalog();
  if (catalog.run.origin != Origin::recording || file.plans.gpus.empty()) return;
  Nanos until = 0;
  for (const auto& [gpu, plan] : file.plans.gpus) until = std::max(until, plan.counted.end);
  const std::vector<GpuLevels> levels = read_levels(file.source, until);
  std::optional<GpuId> fullest;
  for (const auto& [gpu, plan] : file.plans.gpus) {
    const auto capacity = double(catalog.gpus[gpu].memory_total_bytes.value_or(UINT64_MAX));
    if (const double share = double(levels[gpu].best().peak()) / capacity; share > fullest_share_) {
      fullest_share_ = share;
      fullest = gpu;
    }
    add_forecast(file.source, gpu, levels[gpu], plan.counted.length());
  }
  if (!fullest) return;
  const GpuLevels& own = levels[*fullest];
  fullest_ = read_picture(file.source, *fullest, own.best().peak_time(), own.allocated, all_time,
                          peak_of_allocator(file.source, *fullest));
}

void MemoryUse::add_forecast(const EventSource& source, GpuId gpu, const GpuLevels& levels,
                             Nanos steady) {
  const LevelSeries& series = levels.best();
  const auto capacity = double(source.catalog().gpus[gpu].memory_total_bytes.value_or(0));
  if (capacity == 0 || double(series.peak()) < least_grown_share_of_gpu * capacity) return;
  const std::optional<MemoryGrowth> growth =
      find_growth(source, gpu, series, most_level_time_after_growth);
  if (!growth || growth->bytes() < least_grown_share_of_gpu * capacity ||
      double(growth->time.length()) < least_share_of_growth * double(steady)) {
    return;
  }
  const auto taken =
      double(read_picture(source, gpu, series.peak_time(), levels.allocated, {}).bytes());
  const double left_s = std::max(0.0, capacity - taken) / growth->bytes_per_s;
  if (!forecast_ || left_s < forecast_->left_s) forecast_ = {*growth, left_s};
}

}  // namespace gpuwhy
