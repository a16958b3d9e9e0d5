#include "monitor/gpu/gpu_sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "monitor/gpu/driver_turns.hpp"
#include "monitor/gpu/gpu_reader.hpp"
#include "monitor/sampling_thread.hpp"
#include "support/units.hpp"

namespace gpuwhy {

/// Shared with the threads, which may outlive the sampler.
struct GpuSampler::State : std::enable_shared_from_this<State> {
  using Time = SampleClock::time_point;
  using Lock = std::unique_lock<std::mutex>;

  struct Slot {
    GpuSample latest;
    std::optional<Time> busy_since;
    std::uint64_t served = 0;  ///< The newest request that `latest` answers.
  };

  SamplingPlan plan;

  std::mutex listener_mutex;
  Listener listener;

  std::mutex mutex;
  std::condition_variable work_to_do;
  std::condition_variable progress;
  DriverState driver{.status = DriverStatus::starting};
  std::optional<Time> starting_since = SampleClock::now();
  std::vector<Slot> slots;
  std::uint64_t requested = 1;
  std::size_t running_threads = 0;
  bool stopping = false;
  bool restarting = false;

  /// Call with `mutex` held.
  void spawn(std::function<void()> work) {
    start_sampling_thread([self = shared_from_this(), work = std::move(work)]() mutable {
      work();
      // The last thread to drop its share of the session shuts NVML down here.
      work = nullptr;
      const Lock lock{self->mutex};
      --self->running_threads;
      self->progress.notify_all();
    }).detach();
    ++running_threads;
  }

  template <class Event>
  void tell(std::function<void(const Event&)> Listener::*callback, const Event& event) {
    const Lock lock{listener_mutex};
    if (listener.*callback) (listener.*callback)(event);
  }

  void start_driver() {
    while (true) {
      std::shared_ptr<const NvmlSession> session;
      const DriverState result = open_session(session);
      tell(&Listener::on_driver, result);
      Lock lock{mutex};
      driver = result;
      starting_since.reset();
      slots.clear();
      if (session) start_gpu_threads(session);
      progress.notify_all();
      const bool again = plan.retry_interval &&
                         (session ? plan.restart && end_useless_session(lock) : pause(lock));
      if (!again) return;
      starting_since = SampleClock::now();
    }
  }

  /// Waits for one retry interval. False if sampling ends first.
  bool pause(Lock& lock) {
    return !work_to_do.wait_for(lock, *plan.retry_interval, [&] { return stopping; });
  }

  /// Waits until no GPU works, and then until their threads have ended. False if sampling ends
  /// first. One working GPU keeps the session, since NVML may refuse to start beside a lost one.
  bool end_useless_session(Lock& lock) {
    const auto count = [&](GpuStatus status) {
      const auto has_it = [&](const Slot& slot) { return slot.latest.status == status; };
      return static_cast<std::size_t>(std::count_if(slots.begin(), slots.end(), has_it));
    };
    while (!restarting) {
      if (!pause(lock)) return false;
      const std::size_t lost = count(GpuStatus::lost);
      restarting = slots.empty() || (lost > 0 && lost + count(GpuStatus::denied) == slots.size());
    }
    work_to_do.notify_all();
    progress.wait(lock, [&] { return stopping || running_threads == 1; });
    restarting = false;
    return !stopping;
  }

  DriverState open_session(std::shared_ptr<const NvmlSession>& session) const {
    const Lock turn = take_turn_to_start_driver();
    try {
      session = std::make_shared<const NvmlSession>(plan.shut_down, plan.restart);
    } catch (const NvmlAbsent& absence) {
      return {.status = DriverStatus::absent, .problem = absence.what()};
    } catch (const std::exception& error) {
      return {.status = DriverStatus::failed, .problem = error.what()};
    }
    ReadingLog log{session->api()};
    return {.status = DriverStatus::ok,
            .version = read_driver_text(log, "version", session->api().driver_version),
            .gpu_count = session->device_count()};
  }

  void start_gpu_threads(const std::shared_ptr<const NvmlSession>& session) {
    slots.resize(session->device_count());
    for (int index = 0; index < static_cast<int>(slots.size()); ++index) {
      slots[index] = {.latest = {.identity = {.index = index},
                                 .status = GpuStatus::unresponsive,
                                 .problem = "the driver has not answered yet",
                                 .starting = true},
                      .busy_since = SampleClock::now()};
      try {
        spawn([this, session, index] { sample_gpu_or_give_up(session->api(), index); });
      } catch (const std::system_error& error) {
        give_up(slots[index], error);
      }
    }
  }

  void give_up(Slot& slot, const std::exception& error) {
    slot = {.latest = {.identity = slot.latest.identity,
                       .status = GpuStatus::unresponsive,
                       .problem = fmt::format("its sampling thread failed: {}", error.what())},
            .served = UINT64_MAX};
    progress.notify_all();
  }

  void sample_gpu_or_give_up(const Nvml& nvml, int index) {
    try {
      sample_gpu(nvml, index);
    } catch (const std::exception& error) {
      const Lock lock{mutex};
      give_up(slots[index], error);
    }
  }

  void sample_gpu(const Nvml& nvml, int index) {
    GpuReader reader{nvml, index, plan};
    Time due = SampleClock::now();
    Lock lock{mutex};
    Slot& slot = slots[index];
    while (!stopping && !restarting) {
      const std::uint64_t request = requested;
      const bool on_request = request > slot.served;
      slot.busy_since = SampleClock::now();
      lock.unlock();
      Lock turn = take_turn_at_gpu(index);
      const GpuIdentity& identity = reader.connect();
      lock.lock();
      slot.latest.identity = identity;
      lock.unlock();
      GpuSample sample = reader.read(on_request);
      turn.unlock();
      tell(&Listener::on_sample, sample);
      lock.lock();
      // Values kept now would go stale for as long as another thread holds the restart up.
      if (restarting) sample = slot.latest;
      slot = {.latest = std::move(sample), .served = request};
      progress.notify_all();

      const auto called = [&] { return stopping || restarting || requested > slot.served; };
      if (plan.interval) {
        due = next_due(due, *plan.interval, SampleClock::now());
        work_to_do.wait_until(lock, due, called);
      } else {
        work_to_do.wait(lock, called);
      }
    }
    // The reader's end calls the driver.
    lock.unlock();
  }

  /// Until when it is worth waiting for the answers to `request`; the past if it no longer is.
  Time hope_until(std::uint64_t request) const {
    if (starting_since) return *starting_since + plan.start_timeout;
    Time until{};
    for (const Slot& slot : slots) {
      if (slot.served >= request) continue;
      until = std::max(until, slot.busy_since.value_or(SampleClock::now()) + plan.timeout);
    }
    return until;
  }

  bool await(Lock& lock, std::uint64_t request, Time deadline) {
    while (!stopping) {
      const Time hope = hope_until(request);
      const Time now = SampleClock::now();
      if (hope <= now) break;
      if (deadline <= now) return false;
      progress.wait_until(lock, std::min(hope, deadline));
    }
    return true;
  }

  bool is_overdue(const Slot& slot, Time now) const {
    return slot.busy_since && now - *slot.busy_since >= plan.timeout;
  }

  bool start_is_overdue(Time now) const {
    return starting_since && now - *starting_since >= plan.start_timeout;
  }
};

GpuSampler::GpuSampler(const SamplingPlan& plan, Listener listener)
    : state_{std::make_shared<State>()} {
  state_->plan = plan;
  state_->listener = std::move(listener);
  const State::Lock lock{state_->mutex};
  try {
    state_->spawn([state = state_.get()] { state->start_driver(); });
  } catch (const std::system_error& error) {
    state_->starting_since.reset();
    state_->driver = {.status = DriverStatus::failed,
                      .problem = fmt::format("cannot start a sampling thread: {}.", error.what())};
  }
}

GpuSampler::~GpuSampler() { stop(std::chrono::seconds{2}); }

GpuSnapshot GpuSampler::snapshot() const {
  const State::Lock lock{state_->mutex};
  GpuSnapshot snapshot{.time = SampleClock::now(), .driver = state_->driver};
  const auto silence = [&](SampleClock::time_point since) {
    return format_seconds(std::chrono::duration<double>{snapshot.time - since}.count());
  };
  if (state_->start_is_overdue(snapshot.time) || snapshot.driver.status == DriverStatus::starting) {
    if (state_->start_is_overdue(snapshot.time)) snapshot.driver.status = DriverStatus::failed;
    snapshot.driver.problem = fmt::format(
        "the NVIDIA driver has not answered in {}. If it is only slow to start, switch persistence "
        "mode on; if not, look for NVRM in the kernel log.",
        silence(*state_->starting_since));
  }
  for (const State::Slot& slot : state_->slots) {
    if (!state_->is_overdue(slot, snapshot.time)) {
      snapshot.gpus.push_back(slot.latest);
      continue;
    }
    snapshot.gpus.push_back({.identity = slot.latest.identity,
                             .status = GpuStatus::unresponsive,
                             .problem = "no answer from the driver in " + silence(*slot.busy_since),
                             .time = slot.latest.time,
                             .rejected_readings = slot.latest.rejected_readings});
  }
  return snapshot;
}

void GpuSampler::wait_for_first_samples() const {
  State::Lock lock{state_->mutex};
  state_->await(lock, 1, SampleClock::time_point::max());
}

bool GpuSampler::refresh(std::chrono::milliseconds limit) {
  State::Lock lock{state_->mutex};
  const std::uint64_t request = ++state_->requested;
  state_->work_to_do.notify_all();
  return state_->await(lock, request, SampleClock::now() + limit);
}

void GpuSampler::stop(std::chrono::milliseconds grace) {
  {
    const State::Lock lock{state_->listener_mutex};
    state_->listener = {};
  }
  State::Lock lock{state_->mutex};
  if (std::exchange(state_->stopping, true)) return;
  state_->work_to_do.notify_all();
  state_->progress.notify_all();
  state_->progress.wait_for(lock, grace, [&] {
    const SampleClock::time_point now = SampleClock::now();
    std::size_t stuck = state_->start_is_overdue(now) ? 1 : 0;
    for (const State::Slot& slot : state_->slots) stuck += state_->is_overdue(slot, now) ? 1 : 0;
    return state_->running_threads <= stuck;
  });
}

std::string describe_trouble(const GpuSample& gpu) {
  if (gpu.status == GpuStatus::denied) {
    return fmt::format("GPU {} is not open to this user: {}.", gpu.identity.index, gpu.problem);
  }
  return fmt::format("GPU {} is {}: {}. Look for Xid errors in the kernel log.", gpu.identity.index,
                     name_of(gpu.status), gpu.problem);
}

}  // namespace gpuwhy
