#pragma once

#include "tracer/failures/failure_log.hpp"
#include "tracer/hooks/allocation_log.hpp"
#include "tracer/hooks/kernel_names.hpp"
#include "tracer/hooks/untraced_streams.hpp"
#include "tracer/windows/record_switch.hpp"

namespace gpuwhy {

/// Passes the job's calls on in one form: from CUPTI's callbacks while it is attached, and else
/// from the driver's hooks. It also follows what forbids detaching. Thread-safe.
class CallRelay final : public DriverListener {
 public:
  using Receiver =
      std::function<void(const TracedCalls&, CUpti_CallbackId, const CUpti_CallbackData&)>;

  /// Throws DriverError if the driver cannot name kernels.
  CallRelay(const RecordKinds& kinds, RecordSwitch& records, StackSampler& stacks,
            FailureLog& failures, RowQueue& rows, wire::LaunchBuffer& buffer, Receiver receiver);

  void on_callback(const TracedCalls& api, CUpti_CallbackId id, CUpti_CallbackData call);
  bool enter(const HookedCall& call) noexcept override;
  void leave(const HookedCall& call) noexcept override;

  QuickLaunches& quick_launches() { return quick_; }
  bool is_capturing() const { return captures_ > 0; }
  /// Of which CUPTI has no record. Call it while no other thread launches or captures.
  bool has_untraced_work();
  bool has_room_for_cupti() const;
  void on_detach();

 private:
  /// How things stood when a buffered wait began.
  struct OpenWait {
    ThreadId thread = 0;
    LaunchRing::Position position = 0;
    std::uint64_t mark = 0;  ///< Of the untraced streams.
  };

  void follow_buffered(std::span<const wire::LaunchBuffer::Call> calls);
  void follow_wait(const wire::LaunchBuffer::Call& end, const OpenWait& start);
  void offer_quick_way(const HookedCall& call);
  void forget_addresses();
  void pass_on(const HookedCall& call, CUpti_ApiCallbackSite site);
  void follow_result(const HookedCall& call);
  void follow_streams(const HookedCall& call);
  bool is_captured(CUstream stream) const;

  const CudaLaunchQueries driver_;
  const TracedCalls& driver_calls_;
  CorrelationMap& correlations_;
  RecordSwitch& records_;
  StackSampler& stacks_;
  FailureLog& failures_;
  const Receiver receiver_;
  /// CUPTI's own calls must not wait for a switch that waits for them.
  std::pair<std::uintptr_t, std::uintptr_t> cupti_addresses_;
  KernelNames names_{driver_};
  UntracedStreams untraced_;
  AllocationLog allocations_;
  std::atomic<int> captures_ = 0;
  /// By a hash of the thread. A wait that loses its place vouches for nothing.
  std::array<OpenWait, 256> open_waits_;
  QuickLaunches quick_;
};

}  // namespace gpuwhy
