#include "serve/machine_watch.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <tuple>

#include "monitor/host/host_reader.hpp"
#include "serve/sources/kubelet.hpp"
#include "serve/sources/slurm_folder.hpp"
#include "support/host.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

using namespace std::chrono_literals;

constexpr const char* slurm_source = "slurm";
constexpr std::size_t most_remembered_gpus = 256;
/// A restart of kubelet should not rename every series.
constexpr int failures_until_stale = 3;

/// Every few samples, but no more seldom than `longest` unless the samples are.
std::chrono::milliseconds seldom(std::chrono::milliseconds interval, int samples,
                                 std::chrono::milliseconds longest) {
  return std::max(interval, std::min(samples * interval, longest));
}

SamplingPlan plan_for_serving(std::chrono::milliseconds interval, bool owns_driver) {
  return {.interval = interval,
          .workloads = true,
          .xids = true,
          .activity = true,
          .energy = true,
          .process_utilization = true,
          .costly_interval = seldom(interval, 5, 10s),
          .details_interval = seldom(interval, 15, 30s),
          .retry_interval = std::clamp<std::chrono::milliseconds>(5 * interval, 200ms, 10s),
          .restart = owns_driver};
}

/// A pod's own host name is the pod's.
std::string node_name() {
  const char* node = std::getenv("NODE_NAME");
  return printable(node != nullptr && *node != '\0' ? node : host_name());
}

}  // namespace

MachineWatch::MachineWatch(const EndpointOptions& options, bool owns_driver)
    : state_{.hostname = node_name()} {
  const std::chrono::milliseconds interval(options.metrics.metrics_interval_ms);
  if (options.metrics.samples_cpu()) watch_host(interval);
  if (!options.metrics.samples_gpus()) return;

  if (const std::string& path = options.kubelet_socket; !path.empty()) {
    watch_allocations("kubelet", path, seldom(interval, 5, 10s),
                      [path, seen = false](const StopSignal& stop) mutable {
                        seen |= ::access(path.c_str(), F_OK) == 0 || errno != ENOENT;
                        return seen ? std::optional{ask_kubelet(path, stop)} : std::nullopt;
                      });
  }
  if (const std::string& path = options.slurm_allocations; !path.empty()) {
    watch_allocations(slurm_source, path, interval,
                      [path](const StopSignal&) { return read_slurm_folder(path); });
  }
  gpus_.emplace(plan_for_serving(interval, owns_driver),
                GpuSampler::Listener{.on_sample = [this](const GpuSample& gpu) { add(gpu); }});
}

void MachineWatch::watch_host(std::chrono::milliseconds interval) {
  tasks_.emplace_back([this, interval, reader = std::make_shared<HostReader>()](const StopSignal&) {
    HostSample sample = reader->read_whole_host();
    const std::lock_guard lock{mutex_};
    // CPU use needs two samples, and the first scrape should not wait long for it.
    const bool is_first = !std::exchange(state_.host, std::move(sample));
    return is_first ? std::min(interval, 200ms) : interval;
  });
}

void MachineWatch::watch_allocations(const std::string& source, const std::string& path,
                                     std::chrono::milliseconds interval,
                                     const AllocationReader& read) {
  tasks_.emplace_back([this, source, path, interval, read,
                       failures = 0](const StopSignal& stop) mutable {
    std::string problem;
    try {
      std::optional<std::vector<Allocation>> allocations = read(stop);
      if (!allocations) return interval;
      failures = 0;
      set_allocations(source, std::move(*allocations));
    } catch (const Error& error) {
      problem = fmt::format("cannot read allocations from {}: {}.", printable(path), error.what());
      if (++failures == failures_until_stale) set_allocations(source, {});
    }
    const std::lock_guard lock{mutex_};
    state_.allocation_problems[source] = problem;
    return interval;
  });
}

void MachineWatch::set_allocations(const std::string& source, std::vector<Allocation> allocations) {
  const std::lock_guard lock{mutex_};
  allocations_by_source_[source] = std::move(allocations);
  join_allocations();
}

void MachineWatch::join_allocations() {
  state_.allocations.clear();
  for (const auto& [source, given] : allocations_by_source_) {
    const std::vector<Allocation> some =
        source == slurm_source ? slurm_numbers_.resolve(given) : given;
    state_.allocations.insert(state_.allocations.end(), some.begin(), some.end());
  }
}

void MachineWatch::add(const GpuSample& sample) {
  const std::string& uuid = sample.identity.uuid;
  const std::lock_guard lock{mutex_};
  troubles_.erase(sample.identity.index);
  if (sample.status != GpuStatus::ok) {
    troubles_[sample.identity.index] = {sample.status, sample.problem};
  }
  if (slurm_numbers_.update(sample)) join_allocations();
  GpuHistories& histories = state_.histories;
  if (uuid.empty() || (histories.size() >= most_remembered_gpus && !histories.contains(uuid))) {
    return;
  }
  histories[uuid].add(sample, state_.allocations);
}

void MachineWatch::await_samples(std::chrono::milliseconds limit) {
  if (gpus_) gpus_->refresh(limit);
}

MachineState MachineWatch::state() const {
  std::unique_lock lock{mutex_};
  MachineState state = state_;
  const auto troubles = troubles_;
  lock.unlock();
  if (gpus_) state.devices = gpus_->snapshot();
  for (GpuSample& gpu : state.devices.gpus) {
    if (gpu.processes) replace_sluids(*gpu.processes, state.allocations);
    // That the driver was loaded anew is no sign that a GPU is back.
    const auto trouble = troubles.find(gpu.identity.index);
    if (!gpu.starting || trouble == troubles.end()) continue;
    std::tie(gpu.status, gpu.problem) = trouble->second;
    gpu.starting = false;
  }
  recall_missing_gpus(state.devices, state.histories);
  std::erase_if(state.devices.gpus, [](const GpuSample& gpu) { return gpu.starting; });
  return state;
}

}  // namespace gpuwhy
