#pragma once

#include "tracer/failures/launch_log.hpp"
#include "tracer/stacks/stack_sampler.hpp"
#include "vendor/cuda_queries.hpp"

namespace gpuwhy {

/// The calls that fail for lack of GPU memory or with a sticky error, and the launches that are
/// unfinished at such an error or in a long wait. Thread-safe.
class FailureLog {
 public:
  FailureLog(StackSampler& stacks, RowQueue& rows);

  /// The calling thread enters or leaves a call. True if the process may be about to die of its
  /// result, so that the thread should wait for the records to be sent.
  bool on_call(CUpti_CallbackDomain domain, const TracedCalls::Call& function, bool is_outermost,
               const CUpti_CallbackData& call) {
    const bool is_drivers = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    if (call.callbackSite == CUPTI_API_EXIT)
      return on_return(is_drivers, function, is_outermost, call);
    if (is_drivers) launches_.on_driver_entry(function, call);
    return false;
  }

  /// Whether `LaunchLog::add_buffered` will do for a kernel's launch that succeeds.
  bool takes_buffered_launches() const {
    return !is_short_of_memory_ && !launches_.do_launches_block();
  }
  LaunchLog& launches() { return launches_; }

  // These two are for the pump's thread.
  void watch_wait(const wire::Progress& progress);
  void move_to(Outbox& outbox, int device_count);

 private:
  bool on_return(bool is_drivers, const TracedCalls::Call& function, bool is_outermost,
                 const CUpti_CallbackData& call);
  [[gnu::cold]] bool on_error(std::uint32_t error, bool is_drivers,
                              const TracedCalls::Call& function, bool is_outermost,
                              const CUpti_CallbackData& call);
  bool on_fault(const FailedCall& row, std::string_view function);
  bool on_shortage(FailedCall row, const TracedCalls::Call& function);
  void keep(const FailedCall& row, std::string_view function);
  void keep_unfinished(Nanos now);

  StackSampler& stacks_;
  LaunchLog launches_;
  std::optional<CudaQueries> driver_;
  std::atomic<bool> has_faulted_ = false;
  std::atomic<bool> is_short_of_memory_ = false;
  std::atomic<Nanos> holds_paid_until_ = -max_time;  ///< The clock starts as the machine does.

  std::uint64_t seen_launches_ = 0;
  Nanos wait_began_ = 0;
  Nanos longest_wait_ = 0;
  bool is_wait_listed_ = false;

  std::mutex mutex_;
  std::vector<Named<FailedCall>> calls_;
  std::vector<Named<LoggedLaunch>> unfinished_;
};

}  // namespace gpuwhy
