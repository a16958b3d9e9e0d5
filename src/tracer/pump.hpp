#pragma once

#include <condition_variable>
#include <mutex>

#include "tracer/cupti/activity_buffers.hpp"
#include "tracer/cupti/clock_map.hpp"
#include "tracer/cupti/translator.hpp"
#include "tracer/failures/failure_log.hpp"
#include "tracer/outbox.hpp"
#include "tracer/row_queue.hpp"
#include "tracer/setting_log.hpp"
#include "tracer/stacks/stack_sampler.hpp"
#include "tracer/windows/record_switch.hpp"
#include "vendor/cuda_driver.hpp"

namespace gpuwhy {

/// The thread that flushes CUPTI and passes its records on. Once started, never destroyed.
class Pump {
 public:
  Pump(const RecordKinds& kinds, RecordSwitch& records, StackSampler& stacks, SettingLog& settings,
       RowQueue& rows, CallLog& calls, FailureLog& failures, Channel& channel, Nanos attached);

  void start();

  /// CUDA has started, so CUPTI may be flushed and the driver asked about devices.
  void cuda_is_ready();

  /// For CUPTI's callback.
  void take_buffer_back(std::uint8_t* bytes, std::size_t used);

  /// From any thread. CUPTI is not flushed again, and the rest of the run is untraced.
  void give_up(wire::State state, std::string_view note_id, std::string_view reason);
  void give_way_to_other_profiler();

  /// Has the records so far sent, and waits for that briefly. For a process that may abort next.
  void send_now();

  /// If all traced work has finished, passes its records on and calls `finalize`. For a thread that
  /// keeps the others from launching.
  Attachment::Outcome finalize_if_idle(const std::function<void()>& finalize);

  /// Call it before `start`, if the rows for allocations come from elsewhere.
  void leave_allocations_out() { translator_.leave_allocations_out(); }

  /// Has the last records sent, and waits for that for a bounded time.
  void finish();

 private:
  void run();
  void tick(bool last);
  bool flush(bool last);
  void count_dropped_records();
  bool has_work_finished();
  std::optional<Nanos> pass_records_on();
  void sample_clock();
  void describe_devices();

  const RecordKinds kinds_;
  const Cupti& cupti_;
  const CudaDriver& driver_;
  RecordSwitch& records_;
  StackSampler& stacks_;
  SettingLog& settings_;
  RowQueue& rows_;
  CallLog& calls_;
  FailureLog& failures_;
  Channel& channel_;
  ActivityBuffers& buffers_;

  /// These belong to whoever holds this, which the pump's thread does for each turn.
  std::mutex turn_mutex_;
  ClockMap clock_;
  Outbox outbox_;
  Translator translator_;
  wire::Progress progress_;
  Nanos last_tick_;
  bool devices_described_ = false;
  int device_count_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> cuda_ready_ = false;
  std::atomic<wire::State> next_state_ = wire::State::tracing;
  bool tick_wanted_ = false;
  std::uint64_t turns_begun_ = 0;
  std::uint64_t turns_done_ = 0;
  bool finishing_ = false;
  bool finished_ = false;
};

}  // namespace gpuwhy
