#include "analysis/counters.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/means.hpp"

namespace gpuwhy {
namespace {

/// Reaching the power cap under load is normal, and clock settings are the operator's choice.
constexpr std::uint32_t abnormal_throttling =
    throttle::thermal | throttle::power_brake | throttle::hardware_slowdown;
/// GPM's figures trail the work by about this long.
constexpr Nanos activity_lag = 100 * millisecond;
/// NVML's power is a mean over this long, and on some cards so is its utilization.
constexpr Nanos longest_lag = second;
/// The period of utilization on most cards, which must do for a short run.
constexpr Nanos utilization_lag = 400 * millisecond;
/// A context takes more memory than this, and takes longer than `context_time` to make.
constexpr std::uint64_t context_bytes = 200 << 20;
constexpr Nanos context_time = 150 * millisecond;

template <class Value>
void raise_to(std::optional<Value>& peak, std::optional<Value> value) {
  if (value > peak) peak = value;
}

struct SteadyMeans {
  Mean utilization;
  Mean early_utilization;
  Mean power;
  Mean clock;
  Mean throttled;
  Mean throttled_clock;
  ActivityMean activity;
};

class CounterTally {
 public:
  /// With `weighs_by_time`, a reading stands for the time since the one before.
  void add(const GpuReading& reading, std::optional<Interval> steady, bool weighs_by_time) {
    const Nanos since = std::exchange(last_reading_, reading.start);
    const double weight =
        weighs_by_time
            ? double(Interval{since, reading.start}.within(steady.value_or(all_time)).length())
            : 1;
    add_whole_run(reading);
    // Without a trace, the job's time on the GPU stands in for the run after start-up.
    const bool counts =
        steady ? steady->contains(reading.start - activity_lag) && steady->contains(reading.start)
               : reading.job_processes != 0U || holds_unlisted_memory(reading);
    if (!counts) return;
    // Where pids do not match, readings count from the start, until memory shows the job's arrival.
    const bool has_arrived = reading.job_processes > 0U || has_grown(reading);
    if (!steady && has_arrived && !std::exchange(arrived_, true)) means_ = {};
    if (!steady || steady->contains(reading.start - utilization_lag)) {
      means_.early_utilization.add(reading.utilization, weight);
    }
    if (!steady || steady->contains(reading.start - longest_lag)) {
      means_.utilization.add(reading.utilization, weight);
      means_.power.add(reading.power_w, weight);
    }
    means_.clock.add(reading.sm_clock_mhz, weight);
    if (!steady || steady->contains(reading.start - reading.activity_window - activity_lag)) {
      means_.activity.add(reading.activity, static_cast<double>(reading.activity_window));
    }
    if (!reading.throttle_reasons) return;
    const std::uint32_t reasons = *reading.throttle_reasons & abnormal_throttling;
    means_.throttled.add(reasons != 0 ? 1 : 0, weight);
    if (reasons == 0) return;
    summary_.throttling.reasons |= reasons;
    means_.throttled_clock.add(reading.sm_clock_mhz, weight);
    raise_to(summary_.throttling.temperature_c, reading.temperature_c);
  }

  CounterSummary finish() const {
    CounterSummary summary = summary_;
    GpuCounters& counters = summary.counters;
    counters.nvml_utilization =
        (means_.utilization.value() ? means_.utilization : means_.early_utilization).value();
    counters.activity = means_.activity.value();
    counters.power_w = means_.power.value();
    counters.sm_clock_mhz = means_.clock.value();
    // The job's figure is whole only if no reading with a process on the GPU lacked it.
    counters.memory_is_devices =
        device_peak_ && (job_peak_.value_or(0) == 0 || job_memory_has_gaps_);
    counters.peak_memory_bytes = counters.memory_is_devices ? device_peak_ : job_peak_;
    if (counters.peak_memory_bytes == 0U) counters.peak_memory_bytes.reset();
    if (processes_have_gaps_ && summary.held_by_job == false) summary.held_by_job.reset();
    if (processes_have_gaps_ && counters.shared == false) counters.shared.reset();
    if (power_limit_w_ && resting_power_w_ && counters.power_w > resting_power_w_ &&
        counters.shared != true) {
      summary.power_headroom =
          std::max(1.0, (*power_limit_w_ - *resting_power_w_) /
                            (counters.power_w.value_or(0) - *resting_power_w_));
    }
    summary.memory_grew = first_memory_ && *device_peak_ > *first_memory_ + context_bytes;
    summary.throttling.share = means_.throttled.value().value_or(0);
    summary.throttling.clock_mhz = means_.throttled_clock.value();
    return summary;
  }

 private:
  bool has_grown(const GpuReading& reading) const {
    return first_memory_ && reading.memory_used_bytes > *first_memory_ + context_bytes;
  }

  /// In some containers NVML lists no process, although one holds memory.
  bool holds_unlisted_memory(const GpuReading& reading) const {
    return reading.job_processes == 0U && reading.other_processes == 0U && has_grown(reading);
  }

  void add_whole_run(const GpuReading& reading) {
    GpuCounters& counters = summary_.counters;
    if (reading.energy_j) counters.energy_j = reading.energy_j;
    if (reading.power_limit_w) power_limit_w_ = reading.power_limit_w;
    if (reading.power_w && !(resting_power_w_ && resting_power_w_ < reading.power_w) &&
        reading.utilization == 0.0)
      resting_power_w_ = reading.power_w;
    raise_to(job_peak_, reading.job_memory_bytes);
    // A process that is starting or ending may be missed once, which matters only at the peak.
    if (reading.memory_used_bytes > device_peak_) {
      device_peak_ = reading.memory_used_bytes;
      job_memory_has_gaps_ = !reading.job_memory_bytes;
      processes_have_gaps_ = !reading.job_processes || holds_unlisted_memory(reading);
    }
    if (reading.job_processes) raise_to(summary_.held_by_job, {*reading.job_processes > 0});
    if (reading.other_processes) raise_to(counters.shared, {*reading.other_processes > 0});
    if (!first_memory_ && reading.memory_used_bytes) {
      first_memory_ = reading.memory_used_bytes;
      const bool was_taken = (reading.start < context_time) && (*first_memory_ > 5 * context_bytes);
      if (was_taken && !reading.other_processes) counters.shared = true;
    }
    summary_.ever_busy |= reading.utilization > 0.0;
  }

  CounterSummary summary_;
  SteadyMeans means_;
  std::optional<double> power_limit_w_;
  std::optional<double> resting_power_w_;
  std::optional<std::uint64_t> job_peak_;
  std::optional<std::uint64_t> device_peak_;
  std::optional<std::uint64_t> first_memory_;
  Nanos last_reading_ = 0;
  bool arrived_ = false;
  bool job_memory_has_gaps_ = false;
  bool processes_have_gaps_ = false;
};

/// As in a thinned recording, whose old readings are fewer. One long gap is only a suspension.
bool has_sparse_readings(const EventSource& source) {
  std::vector<std::pair<Nanos, int>> last_and_gaps(source.catalog().gpus.size());
  for (Cursor readings{source.rows<GpuReading>()}; const GpuReading* reading = readings.next();) {
    auto& [last, gaps] = last_and_gaps[reading->gpu];
    gaps = reading->start - std::exchange(last, reading->start) > 3 * second / 4 ? gaps + 1 : 0;
    if (gaps == 3) return true;
  }
  return false;
}

void add_allocation_peaks(const EventSource& source, std::vector<CounterSummary>& summaries) {
  const Catalog& catalog = source.catalog();
  struct Held {
    std::uint64_t total = 0;
    std::map<ProcessId, std::uint64_t> by_process;
  };
  std::vector<Held> held(summaries.size());
  for (Cursor events{source.rows<MemoryEvent>()}; const MemoryEvent* event = events.next();) {
    if (event->kind != MemoryKind::device) continue;
    Held& gpu = held[event->gpu];
    // A process that ends gives its memory back without a record.
    std::erase_if(gpu.by_process, [&](const auto& entry) {
      const std::optional<Nanos> ended = catalog.processes[entry.first].ended;
      const bool is_gone = ended && *ended < event->start;
      if (is_gone) gpu.total -= entry.second;
      return is_gone;
    });
    std::uint64_t& own = gpu.by_process[event->process];
    gpu.total -= own;
    own = event->released ? own - std::min(own, event->bytes) : own + event->bytes;
    gpu.total += own;
    std::optional<std::uint64_t>& peak = summaries[event->gpu].counters.peak_allocated_bytes;
    if (event->start < catalog.range.time.start) peak.reset();
    raise_to(peak, {gpu.total});
  }
  // Sampling misses a peak that is shorter than its interval.
  for (CounterSummary& summary : summaries) {
    GpuCounters& counters = summary.counters;
    if (counters.peak_memory_bytes) {
      raise_to(counters.peak_memory_bytes, counters.peak_allocated_bytes);
    }
  }
}

/// How much a total rose each second.
template <class Total>
std::optional<double> host_rate(const EventSource& source, Interval time,
                                std::optional<Total> HostReading::*total) {
  std::optional<std::pair<Nanos, double>> first;
  std::pair<Nanos, double> last;
  for (Cursor readings{source.rows<HostReading>()};
       const auto* reading = readings.next(time.end);) {
    const std::optional<Total>& value = reading->*total;
    if (reading->start < time.start || !value) continue;
    last = {reading->start, static_cast<double>(*value)};
    if (!first) first = last;
  }
  if (!first || last.first == first->first) return std::nullopt;
  return (last.second - first->second) / to_seconds(last.first - first->first);
}

}  // namespace

std::vector<CounterSummary> summarise_counters(const EventSource& source,
                                               const std::vector<std::optional<Interval>>& steady) {
  std::vector<CounterTally> tallies(steady.size());
  const bool weighs_by_time = has_sparse_readings(source);
  for (Cursor readings{source.rows<GpuReading>()}; const GpuReading* reading = readings.next();) {
    tallies[reading->gpu].add(*reading, steady[reading->gpu], weighs_by_time);
  }
  std::vector<CounterSummary> summaries;
  summaries.reserve(tallies.size());
  for (const CounterTally& tally : tallies) summaries.push_back(tally.finish());
  add_allocation_peaks(source, summaries);
  return summaries;
}

std::optional<double> busy_cores(const EventSource& source, Interval time) {
  return host_rate(source, time, &HostReading::cpu_s);
}

std::optional<double> core_wait_share(const EventSource& source, Interval time) {
  const std::optional<double> ms_per_s = host_rate(source, time, &HostReading::core_wait_ms);
  return ms_per_s ? std::optional{std::clamp(*ms_per_s / 1000, 0.0, 1.0)} : std::nullopt;
}

}  // namespace gpuwhy
