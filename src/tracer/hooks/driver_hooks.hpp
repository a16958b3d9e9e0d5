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

class QuickLaunches;

class DriverListener {
 public:
  virtual ~DriverListener() = default;

  /// Returns whether `leave` is to follow. A call that is made within that one goes unheard.
  virtual bool enter(const HookedCall& call) noexcept = 0;
  virtual void leave(const HookedCall& call) noexcept = 0;
};

/// Has the listener hear, for good and without CUPTI, of the calls that launch, copy, allocate,
/// wait or capture. Call it before CUDA has started; a later listener replaces an earlier one.
/// It does not hear of a launch, copy or wait that takes the `quick` way and succeeds. False if the
/// driver cannot be patched.
bool hook_driver(const SharedLibrary& driver, DriverListener& listener,
                 QuickLaunches* quick = nullptr);

}  // namespace gpuwhy
