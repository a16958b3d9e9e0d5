#pragma once

#include "driver.hpp"

namespace fake_cuda {

/// A call from entry to exit. One made inside another shares its correlation id.
class ApiCall {
 public:
  ApiCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* parameters = nullptr,
          const char* symbol = nullptr);
  ~ApiCall();

  CUresult returns(CUresult result) { return call_.result = result; }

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

}  // namespace fake_cuda
