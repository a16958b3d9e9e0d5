#pragma once

#include <optional>

#include "tracer/channel.hpp"
#include "tracer/cupti/traced_calls.hpp"
#include "tracer/failures/failure_log.hpp"
#include "tracer/hooks/call_relay.hpp"
#include "tracer/pump.hpp"
#include "tracer/streams/stream_log.hpp"
#include "vendor/cuda_driver.hpp"
#include "vendor/cupti.hpp"

namespace gpuwhy {

/// The one tracer of a process. It is never destroyed, since CUPTI may call it until the end.
class Tracer final : Attachment {
 public:
  /// Connects to `gpuwhy run` and starts tracing, or tells `run` why it cannot.
  /// Without a schedule, it keeps to the budget that `run` has set.
  static void attach(std::unique_ptr<Schedule> schedule = nullptr);

 private:
  Tracer(Channel& channel, Nanos attached, wire::SharedMemory& shared, PythonLink* python);

  static void on_callback(void* tracer, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data);
  static void on_buffer_wanted(std::uint8_t** bytes, std::size_t* size, std::size_t* max_records);
  static void on_buffer_filled(CUcontext context, std::uint32_t stream, std::uint8_t* bytes,
                               std::size_t size, std::size_t used);
  static void on_exit();

  /// False if another tool has subscribed.
  bool subscribe();
  void start(std::unique_ptr<Schedule> schedule);
  void avoid_raw_clock() const;
  /// Throws DriverError with the reason why CUPTI must stay attached.
  void prepare_to_detach();
  bool can_change() const override { return !relay_->is_capturing() && !is_exiting_; }
  bool has_room() const override { return relay_->has_room_for_cupti(); }
  bool has_work_in_flight() override { return relay_->has_untraced_work(); }
  bool attach_again() override;
  void resume_migrations();
  Outcome detach_if_idle(const std::function<void()>& before) override;
  void note_cost_of_staying();
  /// Null for a domain that is no API.
  const TracedCalls* calls_of(CUpti_CallbackDomain domain) const;
  bool needs(CUpti_CallbackDomain domain, CUpti_CallbackId id) const;
  CUptiResult enable_callbacks() const;
  void on_call(const TracedCalls& api, CUpti_CallbackId id, const CUpti_CallbackData& call);
  /// Returns whether it is the thread's outermost.
  bool on_traced_call(const TracedCalls::Call& traced, const CUpti_CallbackData& call);
  void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& call);
  void add_needed_records();
  void note_refusal(OptionalKind kind, const std::string& reason);
  void on_fatal_error(const CUpti_StateData& error);
  void check(CUptiResult result, const char* doing) const;
  std::string describe_cupti() const;

  Channel& channel_;
  const Nanos attached_;
  wire::SharedMemory& shared_;
  const CudaDriver driver_;
  const CudaManagedMemory managed_;
  const Cupti cupti_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::optional<TracedCalls> runtime_calls_;
  std::optional<TracedCalls> driver_calls_;
  StackSampler stacks_;
  LastingRows lasting_{shared_.rows};
  SettingLog settings_{stacks_, lasting_};
  RowQueue rows_{lasting_};
  CallLog calls_;
  StreamLog streams_{cupti_, rows_};
  FailureLog failures_{stacks_, rows_};
  ActivityBuffers buffers_;
  OptionalRecords optional_;
  CorrelationMap correlations_;
  std::optional<RecordKinds> kinds_;
  std::optional<RecordSwitch> records_;
  std::unique_ptr<CallRelay> relay_;  ///< Null unless CUPTI may be detached.
  std::string reason_to_stay_;        ///< Why not, if that was wanted.
  std::optional<Pump> pump_;
  std::atomic<bool> is_exiting_ = false;
  std::atomic<bool> noted_unseen_work_ = false;
};

}  // namespace gpuwhy
