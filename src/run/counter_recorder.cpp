#include "run/counter_recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

#include "model/xid.hpp"
#include "monitor/gpu/gpu_sampler.hpp"
#include "monitor/gpu/visible_devices.hpp"
#include "monitor/host/process_resolver.hpp"
#include "monitor/host/tree_sampler.hpp"
#include "monitor/job_share.hpp"
#include "run/core_waits.hpp"
#include "run/memory/host_kill_watch.hpp"

namespace gpuwhy {
namespace {

constexpr std::chrono::milliseconds last_reading_wait{2000};

/// The first size that is written stays, and under MIG it must be that of the job's instances.
GpuDescription description_of_sample(const GpuSample& sample,
                                     std::optional<std::uint64_t> mig_bytes) {
  return {.index = sample.identity.index,
          .model = sample.identity.model,
          .uuid = sample.identity.uuid,
          .bus_id = sample.identity.bus_id,
          .memory_total_bytes = sample.mig_enabled ? mig_bytes : sample.memory.capacity(),
          .compute_capability = sample.identity.compute_capability,
          .max_sm_clock_mhz = sample.identity.max_sm_clock_mhz};
}

std::optional<std::uint32_t> gravest_xid(const GpuSample& sample) {
  if (!sample.xids || sample.xids->empty()) return std::nullopt;
  // Of equal ones the first, which the others follow from.
  return std::ranges::max(*sample.xids, {}, [](auto code) { return describe_xid(code).ends_jobs; });
}

/// Turns samples into a recording's rows and notes. Not thread-safe.
class GpuTranscriber {
 public:
  GpuTranscriber(RecordingWriter& writer, SampleClock::time_point run_start)
      : writer_{writer}, run_start_{run_start} {}

  void add(const DriverState& driver) {
    gpus_.resize(driver.gpu_count);
    if (driver.status == DriverStatus::ok) {
      if (gpus_.empty()) {
        note("no-gpu", "The NVIDIA driver shows no GPU. Check that the job was given one.");
      }
    } else if (!std::exchange(noted_driver_, true)) {
      note(driver.status == DriverStatus::absent ? "no-driver" : "driver-failed",
           "No GPU counters: " + driver.problem);
    }
  }

  void add(const GpuSample& sample) {
    Track& gpu = gpus_.at(sample.identity.index);
    const bool is_first = !gpu.latest;
    if (sample.status != GpuStatus::ok) {
      note_trouble(sample);
      if (const auto xid = gravest_xid(sample); xid && gpu.id) {
        writer_.append_row(GpuReading{.start = time_of(sample), .gpu = *gpu.id, .xid = xid});
      }
    } else if (sample.identity.uuid.empty()) {
      note("gpu-unidentified",
           fmt::format("GPU {} gives no UUID, so its counters are left out. Try a newer driver.",
                       sample.identity.index));
    } else {
      writer_.append_row(reading_of(sample, gpu));
    }
    gpu.latest = sample;
    if (is_first && std::all_of(gpus_.begin(), gpus_.end(),
                                [](const Track& track) { return track.latest.has_value(); })) {
      describe_visibility(false);
    }
  }

  /// `asked` is when the last reading was asked for.
  void finish(const GpuSnapshot& last, SampleClock::time_point asked) {
    if (last.driver.status != DriverStatus::ok) add(last.driver);
    for (std::size_t i = 0; i < std::min(gpus_.size(), last.gpus.size()); ++i) {
      GpuSample sample = last.gpus[i];
      if (sample.status == GpuStatus::ok && sample.time < asked) {
        sample.status = GpuStatus::unresponsive;
        sample.problem = "the driver gave no last reading";
      }
      if (sample.status != GpuStatus::ok) note_trouble(sample);
      if (!gpus_[i].latest) gpus_[i].latest = sample;
      note_gaps(*gpus_[i].latest, gpus_[i]);
    }
    if (gpus_.size() == last.gpus.size()) describe_visibility(true);
    if (attribution_.failed()) {
      note("processes-unmatched", in_host_pid_namespace()
                                      ? "The driver does not say whose the GPU's processes are, so "
                                        "memory is the whole GPU's."
                                      : "The driver's processes cannot be matched with the job's, "
                                        "as happens in containers, so "
                                        "memory is the whole GPU's. Share the host's pids, as with "
                                        "`docker run --pid=host`.");
    }
  }

  const std::set<pid_t>& gpu_users() const { return gpu_users_; }

 private:
  struct Track {
    std::optional<GpuSample> latest;
    std::optional<GpuId> id;
    bool had_activity = false;
    bool noted_trouble = false;
  };

  Nanos time_of(const GpuSample& sample) const {
    return std::chrono::nanoseconds{sample.time.value_or(SampleClock::now()) - run_start_}.count();
  }

  void note(std::string id, std::string text) {
    writer_.add_note({std::move(id), std::move(text)});
  }

  void note_trouble(const GpuSample& sample) {
    if (sample.status == GpuStatus::denied) return;
    if (std::exchange(gpus_.at(sample.identity.index).noted_trouble, true)) return;
    note(fmt::format("gpu-{}", name_of(sample.status)), describe_trouble(sample));
  }

  void note_gaps(const GpuSample& sample, const Track& gpu) {
    const int index = sample.identity.index;
    if (sample.mig_enabled) {
      note("mig",
           "Under MIG the driver gives no utilization or activity for a whole GPU. "
           "`gpuwhy info --activity` shows each instance's activity.");
    }
    for (const MissingReading& gap : sample.missing) {
      if (gap.reading != "activity" || gpu.had_activity || sample.mig_enabled) continue;
      note("no-gpm", fmt::format("SM, tensor and DRAM activity are unknown: {}.", gap.reason));
    }
    if (sample.energy.resets > 0) {
      note("energy-reset", fmt::format("GPU {}'s energy counter restarted, so its energy is too "
                                       "low. Run again for the whole figure.",
                                       index));
    }
    if (sample.energy.covers_module) {
      note("energy-scope", "Energy covers the whole module: the GPU, the CPU and their memory.");
    }
    if (sample.rejected_readings > 0) {
      note("rejected-readings",
           fmt::format("Impossible values from GPU {}'s driver were left out: {}. `gpuwhy info "
                       "--activity` names those that persist.",
                       index, sample.rejected_readings));
    }
  }

  void describe_visibility(bool is_over) {
    std::vector<GpuSample> samples;
    samples.reserve(gpus_.size());
    for (const Track& gpu : gpus_) samples.push_back(*gpu.latest);
    const std::vector<std::optional<bool>> visible = visible_gpus(samples, selection_);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      GpuDescription description =
          description_of_sample(samples[i], is_over ? samples[i].memory.capacity() : std::nullopt);
      description.visible_to_job = visible[i];
      if (!description.uuid.empty()) writer_.describe_gpu(description);
    }
  }

  GpuReading reading_of(const GpuSample& sample, Track& gpu) {
    const JobShare share = attribution_.share_in(sample);
    if (!gpu.id || sample.mig_enabled) {
      gpu.id = writer_.describe_gpu(description_of_sample(sample, share.capacity_bytes));
    }
    for (const GpuProcess& process : sample.processes.value_or(std::vector<GpuProcess>{})) {
      if (process.owner != ProcessOwner::own_tree) continue;
      gpu_users_.insert(static_cast<pid_t>(process.pid));
    }
    GpuReading reading{.start = time_of(sample),
                       .gpu = *gpu.id,
                       .utilization = sample.utilization,
                       .power_w = sample.power_w,
                       .power_limit_w = sample.power_limit_w,
                       .temperature_c = sample.temperature_c,
                       .sm_clock_mhz = sample.sm_clock_mhz,
                       .throttle_reasons = sample.throttle_reasons,
                       .memory_used_bytes = sample.memory.used_bytes,
                       .job_memory_bytes = share.memory_bytes,
                       .job_processes = share.processes,
                       .other_processes = share.other_processes,
                       .xid = gravest_xid(sample)};
    // A sample repeats what is read less often than it; a recording holds each value once.
    if (sample.energy.time >= *sample.time) reading.energy_j = sample.energy.since_start_j;
    if (sample.activity.length.count() > 0 && sample.activity.end >= *sample.time) {
      reading.activity_window = sample.activity.length.count();
      reading.activity = sample.activity.means;
      gpu.had_activity = true;
    }
    return reading;
  }

  RecordingWriter& writer_;
  SampleClock::time_point run_start_;
  DeviceSelection selection_ = DeviceSelection::from_environment();
  JobAttribution attribution_{in_host_pid_namespace()};
  std::vector<Track> gpus_;
  bool noted_driver_ = false;
  std::set<pid_t> gpu_users_;
};

}  // namespace

struct CounterRecorder::State {
  std::optional<GpuTranscriber> transcriber;
  std::optional<GpuSampler> gpus;
  std::optional<HostKillWatch> kills;
  CoreWaits core_waits;
  std::optional<TreeSampler> tree;
  Totals totals;
};

CounterRecorder::CounterRecorder(const MetricsOptions& options, RecordingWriter& writer,
                                 std::chrono::steady_clock::time_point run_start, pid_t job,
                                 std::function<std::vector<pid_t>()> cuda_processes)
    : state_{std::make_unique<State>()} {
  options.validate();
  const std::chrono::milliseconds interval{options.metrics_interval_ms};
  if (options.samples_gpus()) {
    GpuTranscriber* transcriber = &state_->transcriber.emplace(writer, run_start);
    const auto transcribe = [transcriber](const auto& event) { transcriber->add(event); };
    state_->gpus.emplace(SamplingPlan{.interval = interval,
                                      .xids = true,
                                      .activity = true,
                                      .energy = true,
                                      .shut_down = false},
                         GpuSampler::Listener{transcribe, transcribe});
  } else {
    writer.add_note({"gpu-metrics-off",
                     "GPU counters were switched off by --allow-metrics or --allow-gpu-metrics."});
  }
  if (!options.samples_cpu()) return;
  HostKillWatch* kills = &state_->kills.emplace(writer);
  CoreWaits* core_waits = &state_->core_waits;
  const auto record = [=, &writer, processes = std::move(cuda_processes)](
                          SampleClock::time_point time, const TreeUsage& usage) {
    const Nanos start = std::chrono::nanoseconds{time - run_start}.count();
    writer.append_row(
        HostReading{start, usage.cpu_s, usage.rss_bytes, core_waits->read(processes())});
    kills->add(start, usage.processes);
  };
  try {
    state_->tree.emplace(ProcessTree::of_job(job), interval, record);
  } catch (const std::system_error& error) {
    writer.add_note({"no-host-counters",
                     fmt::format("The job's CPU time and memory are unknown: cannot start a "
                                 "thread: {}. Raise the limit on processes.",
                                 error.what())});
  }
}

CounterRecorder::~CounterRecorder() = default;

CounterRecorder::Totals CounterRecorder::finish() {
  if (state_->tree) {
    const TreeUsage usage = state_->tree->read_now();
    state_->totals = {usage.cpu_s, usage.peak_rss_bytes};
    state_->tree.reset();
  }
  if (state_->gpus) {
    const SampleClock::time_point asked = SampleClock::now();
    const bool answered = state_->gpus->refresh(last_reading_wait);
    state_->gpus->stop(answered ? last_reading_wait : std::chrono::milliseconds{0});
    state_->transcriber->finish(state_->gpus->snapshot(), asked);
    state_->totals.gpu_users = state_->transcriber->gpu_users();
    state_->gpus.reset();
  }
  return state_->totals;
}

}  // namespace gpuwhy
