#include "tracer/pump.hpp"

#include <algorithm>
#include <cstring>

#include "tracer/guest.hpp"
#include "tracer/range_log.hpp"

namespace gpuwhy {
namespace {

constexpr std::chrono::nanoseconds flush_period{wire::sending_period};
constexpr std::chrono::seconds longest_last_flush{5};
constexpr std::chrono::milliseconds longest_hold_for_a_tick{100};
constexpr std::chrono::milliseconds longest_hold_for_run{20};
/// A short kernel that has just been launched is done by then.
constexpr Nanos longest_hold_for_a_kernel = 50 * microsecond;

}  // namespace

Pump::Pump(const RecordKinds& kinds, RecordSwitch& records, StackSampler& stacks,
           SettingLog& settings, RowQueue& rows, CallLog& calls, FailureLog& failures,
           Channel& channel, Nanos attached)
    : kinds_{kinds},
      cupti_{kinds.cupti},
      driver_{kinds.driver},
      records_{records},
      stacks_{stacks},
      settings_{settings},
      rows_{rows},
      calls_{calls},
      failures_{failures},
      channel_{channel},
      buffers_{kinds.buffers},
      clock_{attached},
      outbox_{channel},
      translator_{kinds, clock_, records.spoiled_launches(), outbox_},
      progress_{attached, wire::State::tracing},
      last_tick_{attached} {}

void Pump::start() {
  start_guest_thread("gpuwhy-flush", [this] {
    shielded([this] { run(); });
    const std::lock_guard lock{mutex_};
    finished_ = true;
    changed_.notify_all();
  });
}

void Pump::cuda_is_ready() {
  const std::lock_guard lock{mutex_};
  tick_wanted_ |= !cuda_ready_.exchange(true);
  changed_.notify_all();
}

void Pump::take_buffer_back(std::uint8_t* bytes, std::size_t used) {
  if (buffers_.backlog() == ActivityBuffers::Backlog::full) {
    std::uint64_t records = 0;
    CUpti_Activity* record = nullptr;
    while (cupti_.next_record(bytes, used, &record) == CUPTI_SUCCESS) ++records;
    return buffers_.discard(bytes, records);
  }
  buffers_.take_back(bytes, used);
  if (buffers_.backlog() != ActivityBuffers::Backlog::small) changed_.notify_all();
}

void Pump::give_up(wire::State state, std::string_view note_id, std::string_view reason) {
  wire::State tracing = wire::State::tracing;
  if (next_state_.compare_exchange_strong(tracing, state)) {
    channel_.send_texts(wire::Type::note, {note_id, reason});
  }
}

void Pump::give_way_to_other_profiler() {
  give_up(wire::State::other_profiler, "other-profiler",
          "Another profiler in the job took over CUPTI's records, so the time from then on is "
          "untraced. Switch it off for a whole trace, or give its own trace to `gpuwhy report`.");
}

void Pump::send_now() {
  std::unique_lock lock{mutex_};
  tick_wanted_ = true;
  changed_.notify_all();
  const std::uint64_t turn = turns_begun_ + 1;
  changed_.wait_for(lock, longest_hold_for_a_tick,
                    [&] { return turns_done_ >= turn || finished_; });
  lock.unlock();
  channel_.drain(longest_hold_for_run);
}

Attachment::Outcome Pump::finalize_if_idle(const std::function<void()>& finalize) {
  using Outcome = Attachment::Outcome;
  const std::unique_lock turn{turn_mutex_, std::try_to_lock};
  if (!turn) return Outcome::unknown;
  if (progress_.state != wire::State::tracing || next_state_ != wire::State::tracing)
    return Outcome::busy;
  const Nanos deadline = wire::now() + longest_hold_for_a_kernel;
  for (bool is_last = false; !has_work_finished(); is_last = wire::now() >= deadline) {
    if (is_last) return Outcome::busy;
  }
  kinds_.flush(true);
  count_dropped_records();
  // The kernels' names are CUPTI's, and go with it.
  pass_records_on();
  finalize();
  buffers_.clear();
  return Outcome::detached;
}

/// CUPTI withholds a buffer with unfinished work. The flush may take a new one, for its own record.
bool Pump::has_work_finished() {
  const Nanos began = wire::now();
  kinds_.flush(false);
  return !buffers_.is_any_lent_before(began);
}

void Pump::finish() {
  std::unique_lock lock{mutex_};
  finishing_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, longest_last_flush, [this] { return finished_; });
}

void Pump::run() {
  auto due = std::chrono::steady_clock::now() + flush_period;
  for (bool last = false; !last;) {
    std::unique_lock lock{mutex_};
    turns_done_ = turns_begun_;
    changed_.notify_all();
    changed_.wait_until(lock, due, [this] {
      return finishing_ || tick_wanted_ || buffers_.backlog() != ActivityBuffers::Backlog::small;
    });
    ++turns_begun_;
    last = finishing_;
    const bool wanted = std::exchange(tick_wanted_, false);
    lock.unlock();
    const std::lock_guard turn{turn_mutex_};
    if (channel_.broken()) {
      if (progress_.state == wire::State::tracing) records_.retire();
      buffers_.harvest();
      calls_.harvest();
      stacks_.stop();
      due = std::chrono::steady_clock::now() + flush_period;
    } else if (last || wanted || std::chrono::steady_clock::now() >= due) {
      due = std::chrono::steady_clock::now() + flush_period;
      tick(last);
    } else {
      pass_records_on();
    }
  }
}

void Pump::tick(bool last) {
  const Nanos began = wire::now();
  RangeLog::instance().send(channel_);
  // These come first, since CUPTI may never return from a flush after a fault.
  if (cuda_ready_) describe_devices();
  if (device_count_ > 0) failures_.move_to(outbox_, device_count_);
  if (progress_.state != wire::State::tracing) return stacks_.stop();
  stacks_.send(channel_);

  // Flushing a CUPTI that was never used can deadlock.
  const bool used = cuda_ready_ || (last && buffers_.exchanges() > 0);
  if (used && next_state_ == wire::State::tracing && !flush(last)) give_way_to_other_profiler();
  const std::optional<Nanos> oldest_lent = used ? pass_records_on() : std::nullopt;
  if (devices_described_) settings_.send(channel_);
  for (const LoggedStep& step : records_.harvest_steps()) rows_.add_lasting(step);
  rows_.move_to(outbox_);
  if (channel_.take_window_request()) records_.ask_for_window();
  for (const Hole& pause :
       records_.review(translator_.nodes_per_graph(), translator_.take_migration_count())) {
    outbox_.add_pause(pause);
  }
  buffers_.adapt_size(began - std::exchange(last_tick_, began));
  if (next_state_ == wire::State::tracing) {
    progress_.whole_until = std::min(began, oldest_lent.value_or(began));
    // A buffer that even the forced flush has not returned may hold records.
    if (last && progress_.whole_until == began) progress_.state = wire::State::finished;
  } else {
    progress_.state = next_state_;
    records_.leave_alone();
  }
  progress_.sent = began;
  progress_.threads_in_cuda = records_.threads_in_cuda();
  progress_.launches = records_.launches();
  failures_.watch_wait(progress_);
  outbox_.send_progress(progress_);
}

/// False if CUPTI's buffers now go to another tool, which CUPTI does not announce.
bool Pump::flush(bool last) {
  const auto unswitched = records_.hold();
  if (records_.state() == RecordSwitch::State::lent || records_.is_detached()) return true;
  const std::uint64_t before = buffers_.exchanges();
  const auto heard = [&] { return buffers_.exchanges() != before; };
  int version = 0;
  driver_.version(&version);
  // Only the last flush is forced: a forced flush returns running kernels without their end time.
  kinds_.flush(last);
  // Once it has been finalized, CUPTI makes no record of the probe.
  if (records_.detaches() > 0) {
    count_dropped_records();
    return true;
  }

  // Silence may also mean that the probe lies in a buffer that is withheld. That one must overflow.
  constexpr std::size_t to_overflow = ActivityBuffers::largest / sizeof(CUpti_ActivityAPI) + 1;
  for (std::size_t i = 0; i < to_overflow && !heard(); ++i) driver_.version(&version);
  // At exit CUPTI may have shut down already, as it has after MPI's end.
  const bool has_traced_of_late =
      records_.state() == RecordSwitch::State::on && records_.launches() != progress_.launches;
  if (!heard()) return last && !has_traced_of_late;
  count_dropped_records();
  return true;
}

void Pump::count_dropped_records() {
  std::size_t dropped = 0;
  if (cupti_.dropped_records(nullptr, 0U, &dropped) == CUPTI_SUCCESS && dropped > 0) {
    outbox_.lose({progress_.whole_until, wire::now(), dropped});
  }
}

/// Returns when the oldest buffer that CUPTI still holds was lent.
std::optional<Nanos> Pump::pass_records_on() {
  const ActivityBuffers::Harvest harvest = buffers_.harvest();
  sample_clock();
  describe_devices();
  translator_.set_last_pauses(records_.last_pauses());
  translator_.add_calls(calls_.harvest());
  for (const ActivityBuffer& buffer : harvest.filled) translator_.translate(buffer);
  if (harvest.discarded) outbox_.lose(*harvest.discarded);
  return harvest.oldest_lent;
}

void Pump::sample_clock() {
  const auto unswitched = records_.hold();
  // The other profiler may have given CUPTI a clock of its own.
  const bool is_away = records_.state() == RecordSwitch::State::lent || records_.is_detached();
  std::optional<ClockPair> tightest;
  for (int attempt = 0; attempt < 4; ++attempt) {
    ClockPair pair{.before = wire::now()};
    if (is_away) {
      pair.cupti = read_real_time();
    } else if (cupti_.timestamp(&pair.cupti) != CUPTI_SUCCESS) {
      continue;
    }
    pair.after = wire::now();
    if (!tightest || pair.after - pair.before < tightest->after - tightest->before) tightest = pair;
  }
  if (!tightest) return;
  if (const auto jumped = clock_.add(*tightest)) outbox_.lose({*jumped, tightest->after, 0});
}

void Pump::describe_devices() {
  int count = 0;
  if (devices_described_ || driver_.device_count(&count) != CUDA_SUCCESS) return;
  std::vector<wire::Device> devices(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    wire::Device& described = devices[static_cast<std::size_t>(ordinal)];
    CUdevice device{};
    CUuuid uuid{};
    if (driver_.device(&device, ordinal) != CUDA_SUCCESS ||
        driver_.device_uuid(&uuid, device) != CUDA_SUCCESS) {
      return;
    }
    const auto attribute = [&](CUdevice_attribute which) {
      int value = 0;
      return driver_.device_attribute(&value, which, device) == CUDA_SUCCESS ? value : -1;
    };
    std::memcpy(described.uuid.data(), uuid.bytes, described.uuid.size());
    driver_.device_name(described.model.data(), static_cast<int>(described.model.size()), device);
    described.sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    described.compute_capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                   attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    described.max_window_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE);
    described.max_set_aside_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE);
    described.under_mps = attribute(CU_DEVICE_ATTRIBUTE_MPS_ENABLED);
  }
  channel_.send(wire::Type::devices, bytes_of<wire::Device>(devices));
  translator_.set_device_count(static_cast<std::uint32_t>(count));
  device_count_ = count;
  devices_described_ = true;
}

}  // namespace gpuwhy
