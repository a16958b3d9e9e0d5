#pragma once

#include "model/events.hpp"
#include "vendor/cupti.hpp"

namespace gpuwhy {

/// A call of the driver, named and laid out as in CUPTI's callbacks.
struct HookedCall {
  CUpti_CallbackId id = 0;
  const void* parameters = nullptr;
  const void* caller = nullptr;
  CUresult result = CUDA_SUCCESS;
};

/// A kernel's launch that sets no L2 window, or a copy or memset in a stream.
struct PlainLaunch {
  CUfunction function = nullptr;  ///< Null for the latter.
  CUstream stream = nullptr;      ///< Of a kernel, and then never null.
  /// The listener's own, for the calling thread. It spares a search for thread-local storage.
  void** thread_state = nullptr;
  // The listener keeps these for the end of the call.
  CUcontext context = nullptr;
  const char* name = nullptr;
  Correlation correlation = 0;
};

class DriverListener {
 public:
  virtual ~DriverListener() = default;

  /// Returns whether `leave` is to follow. A call that is made within that one goes unheard.
  virtual bool enter(const HookedCall& call) noexcept = 0;
  virtual void leave(const HookedCall& call) noexcept = 0;

  /// A short way for most launches, since the job's own code leaves ours cold in the processor's
  /// caches. One that is refused here, or that fails, is heard as any other call too.
  virtual bool enter_quickly(PlainLaunch& launch) noexcept = 0;
  virtual void leave_quickly(const PlainLaunch& launch, bool has_succeeded) noexcept = 0;
};

/// Has the listener hear, for good and without CUPTI, of the calls that launch, copy, allocate,
/// wait or capture. Call it before CUDA has started; a later listener replaces an earlier one.
/// False if the driver cannot be patched.
bool hook_driver(const SharedLibrary& driver, DriverListener& listener);

}  // namespace gpuwhy
