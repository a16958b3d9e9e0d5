#pragma once

#include <functional>

#include "driver.hpp"

namespace fake_cuda {

/// A call from entry to exit. One made inside another shares its correlation id.
class ApiCall {
 public:
  ApiCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* parameters = nullptr,
          const char* symbol = nullptr);
  ~ApiCall();

  CUresult returns(CUresult result) { return call_.result = result; }
  /// With a fault that has happened by now.
  CUresult result() const;

 private:
  std::uint32_t outer_;
  Call call_{};
};

inline ApiCall runtime_call(CUpti_CallbackId id, const char* symbol = nullptr) {
  return {CUPTI_CB_DOMAIN_RUNTIME_API, id, nullptr, symbol};
}
inline ApiCall driver_call(CUpti_CallbackId id, const void* parameters = nullptr,
                           const char* symbol = nullptr) {
  return {CUPTI_CB_DOMAIN_DRIVER_API, id, parameters, symbol};
}

/// What the calling thread's next call of a function in entries.cpp does. A runtime reaches the
/// driver through those, so a hook on them sees the call.
void prepare_entry(std::function<CUresult()> body, const char* symbol = nullptr);

/// The same, for a body that cannot fail.
inline void next_entry_does(const std::function<void()>& body, const char* symbol = nullptr) {
  prepare_entry([body] { return body(), CUDA_SUCCESS; }, symbol);
}

}  // namespace fake_cuda
