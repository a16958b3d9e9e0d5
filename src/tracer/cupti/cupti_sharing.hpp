#pragma once

#include <functional>

#include "tracer/windows/record_switch.hpp"
#include "vendor/cupti.hpp"

/// CUPTI serves one subscriber and one taker of records. A profiler in the job, such as
/// torch.profiler, gets its callbacks through our subscription, and the records while it runs.
namespace gpuwhy::sharing {

struct Host {
  const Cupti& cupti;
  const CUpti_SubscriberHandle& subscriber;
  RecordSwitch& records;
  /// Whether the tracer needs this callback itself.
  std::function<bool(CUpti_CallbackDomain, CUpti_CallbackId)> needs;
  /// Ends tracing for good.
  std::function<void()> step_aside;
};

/// Takes over the calls to CUPTI of the binaries that are loaded by now. Call it once.
void start(Host host);

/// Passes a callback on, if the job's profiler has asked for it.
void forward(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

}  // namespace gpuwhy::sharing
