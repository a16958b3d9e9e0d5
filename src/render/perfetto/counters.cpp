#include "render/perfetto/counters.hpp"

#include <fmt/format.h>

#include <map>

namespace gpuwhy::perfetto {
namespace {

constexpr double percent = 100;
constexpr double in_mebibytes = 1.0 / (1 << 20);
constexpr double in_gigabytes = 1e-9;

/// Counter tracks, each made at its first value, so that a reading never had has no track.
class CounterTracks {
 public:
  CounterTracks(TraceWriter& writer, const TimeRange& range) : writer_{writer}, range_{range} {}

  /// The value holds from `time` on.
  template <class Value>
  void set(TrackId group, const std::string& name, std::string_view unit, Nanos time,
           std::optional<Value> value, double scale = 1) {
    if (time >= range_.to) return;
    Counter& counter = counters_.try_emplace({group, name}, Counter{unit}).first->second;
    const std::optional<double> scaled =
        value ? std::optional{static_cast<double>(*value) * scale} : std::nullopt;
    if (time <= range_.from) {
      counter.at_start = scaled;
    } else if (scaled) {
      write_start(group, name, counter);
      write(group, name, counter, time, *scaled);
      ++in_range_;
    }
  }

  /// Returns the number of values in the range.
  std::uint64_t finish() {
    for (auto& [key, counter] : counters_) write_start(key.first, key.second, counter);
    return in_range_;
  }

 private:
  struct Counter {
    std::string_view unit;
    std::optional<double> at_start;  ///< The last value before the range.
    TrackId track = 0;
  };

  void write_start(TrackId group, const std::string& name, Counter& counter) {
    if (counter.at_start) write(group, name, counter, range_.from, *counter.at_start);
    counter.at_start.reset();
  }

  void write(TrackId group, const std::string& name, Counter& counter, Nanos time, double value) {
    if (counter.track == 0) counter.track = writer_.add_counter(group, name, counter.unit);
    writer_.count(counter.track, range_.in_trace(time), value);
  }

  TraceWriter& writer_;
  const TimeRange& range_;
  std::map<std::pair<TrackId, std::string>, Counter> counters_;
  std::uint64_t in_range_ = 0;
};

void add_gpu_reading(CounterTracks& tracks, TrackId gpu, const GpuReading& reading) {
  const Nanos now = reading.start;
  tracks.set(gpu, "Utilization (NVML)", "%", now, reading.utilization, percent);
  tracks.set(gpu, "Memory used", "MiB", now, reading.memory_used_bytes, in_mebibytes);
  tracks.set(gpu, "Memory of the job", "MiB", now, reading.job_memory_bytes, in_mebibytes);
  tracks.set(gpu, "Power", "W", now, reading.power_w);
  tracks.set(gpu, "SM clock", "MHz", now, reading.sm_clock_mhz);
  tracks.set(gpu, "Temperature", "°C", now, reading.temperature_c);
  if (reading.activity_window <= 0) return;
  // A mean belongs over the time that it covers.
  const Nanos since = now - std::min(reading.activity_window, max_time);
  const GpuActivity& activity = reading.activity;
  tracks.set(gpu, "SMs active", "%", since, activity.sm_active, percent);
  tracks.set(gpu, "SM occupancy", "%", since, activity.sm_occupancy, percent);
  tracks.set(gpu, "Tensor cores active", "%", since, activity.tensor_active, percent);
  tracks.set(gpu, "DRAM active", "%", since, activity.dram_active, percent);
  tracks.set(gpu, "PCIe received", "GB/s", since, activity.pcie_rx_bytes_per_s, in_gigabytes);
  tracks.set(gpu, "PCIe sent", "GB/s", since, activity.pcie_tx_bytes_per_s, in_gigabytes);
  tracks.set(gpu, "NVLink received", "GB/s", since, activity.nvlink_rx_bytes_per_s, in_gigabytes);
  tracks.set(gpu, "NVLink sent", "GB/s", since, activity.nvlink_tx_bytes_per_s, in_gigabytes);
}

void add_host_readings(CounterTracks& tracks, TraceWriter& writer, const EventSource& source,
                       const std::string& name) {
  TrackId host = 0;
  HostReading before;
  for (Cursor rows{source.rows<HostReading>()}; const HostReading* reading = rows.next();) {
    if (host == 0) host = writer.add_track(0, name);
    tracks.set(host, "Resident memory of the job", "MiB", reading->start, reading->rss_bytes,
               in_mebibytes);
    if (before.cpu_s && reading->cpu_s >= before.cpu_s && reading->start > before.start) {
      const double cores =
          (*reading->cpu_s - *before.cpu_s) / to_seconds(reading->start - before.start);
      tracks.set(host, "CPU use of the job", "cores", before.start, std::optional{cores});
    }
    before = *reading;
  }
}

void add_allocations(CounterTracks& tracks, const EventSource& source,
                     const std::vector<TrackId>& processes) {
  std::map<std::pair<ProcessId, GpuId>, std::uint64_t> totals;
  for (Cursor rows{source.rows<MemoryEvent>()}; const MemoryEvent* event = rows.next();) {
    if (event->kind != MemoryKind::device) continue;
    std::uint64_t& total = totals[{event->process, event->gpu}];
    total = event->released ? total - std::min(total, event->bytes) : total + event->bytes;
    tracks.set(processes[event->process], gpu_label(source.catalog(), event->gpu) + " allocated",
               "MiB", event->start, std::optional{total}, in_mebibytes);
  }
}

}  // namespace

std::uint64_t write_counters(TraceWriter& writer, const EventSource& source, const TimeRange& range,
                             const std::vector<TrackId>& processes,
                             const std::string& group_suffix) {
  const Catalog& catalog = source.catalog();
  CounterTracks tracks{writer, range};
  std::vector<TrackId> gpus(catalog.gpus.size());
  for (Cursor rows{source.rows<GpuReading>()}; const GpuReading* reading = rows.next();) {
    TrackId& gpu = gpus[reading->gpu];
    if (gpu == 0) {
      const std::string& model = catalog.gpus[reading->gpu].model;
      gpu = writer.add_track(0, fmt::format("{}{}{}{}", gpu_label(catalog, reading->gpu),
                                            model.empty() ? "" : " · ", model, group_suffix));
    }
    add_gpu_reading(tracks, gpu, *reading);
  }
  add_host_readings(tracks, writer, source, "Host" + group_suffix);
  add_allocations(tracks, source, processes);
  return tracks.finish();
}

}  // namespace gpuwhy::perfetto
