#pragma once

#include <cuda.h>

#include <string_view>

namespace gpuwhy {

/// Throws DriverError, "cannot <action>: <the result's name>", unless `result` is success.
void check_cuda(CUresult result, std::string_view action);

/// The calling thread's context. A thread without one gets the first device's primary context, as
/// it would from its first runtime call. Throws DriverError where there is no driver or no GPU.
CUcontext ensure_context();

/// Makes a context current, and puts back the thread's own (or none) at the end of the scope.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  CUcontext previous_ = nullptr;
  bool switched_ = false;
};

}  // namespace gpuwhy
