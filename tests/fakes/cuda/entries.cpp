// The fake driver's exported functions for work. Their callers here say what they do.
// The tracer's own calls do nothing, and return FAKE_CUDA_TRACERS_RESULT (0).

#include <utility>

#include "api_call.hpp"
#include "streams.hpp"

using namespace fake_cuda;

namespace {

thread_local std::function<CUresult()> next_body;
thread_local const char* next_symbol = nullptr;

CUresult run_entry(CUpti_CallbackId id, const void* parameters) {
  const std::function<CUresult()> body = std::exchange(next_body, {});
  ApiCall call = driver_call(id, parameters, next_symbol);
  return call.returns(body ? body() : CUresult(setting("FAKE_CUDA_TRACERS_RESULT", 0))),
         call.result();
}

}  // namespace

void fake_cuda::prepare_entry(std::function<CUresult()> body, const char* symbol) {
  next_body = std::move(body);
  next_symbol = symbol;
}

// clang-format off
#define ENTRY(name, arguments, ...) \
  CUresult name arguments { \
    const name##_params parameters{__VA_ARGS__}; \
    return run_entry(CUPTI_DRIVER_TRACE_CBID_##name, &parameters); \
  }

extern "C" {

ENTRY(cuLaunchKernel,
      (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
       unsigned bz, unsigned shared, CUstream stream, void** values, void** extra),
      function, gx, gy, gz, bx, by, bz, shared, stream, values, extra)
ENTRY(cuGraphLaunch, (CUgraphExec graph, CUstream stream), graph, stream)
ENTRY(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void* data), stream, function, data)
ENTRY(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream),
      to, from, bytes, stream)
ENTRY(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream),
      to, from, bytes, stream)
ENTRY(cuMemsetD8_v2, (CUdeviceptr to, unsigned char value, std::size_t bytes), to, value, bytes)
ENTRY(cuMemAlloc_v2, (CUdeviceptr* address, std::size_t bytes), address, bytes)
ENTRY(cuMemAllocManaged, (CUdeviceptr* address, std::size_t bytes, unsigned flags),
      address, bytes, flags)
ENTRY(cuMemFree_v2, (CUdeviceptr address), address)
ENTRY(cuEventRecord, (CUevent event, CUstream stream), event, stream)
ENTRY(cuEventRecord_ptsz, (CUevent event, CUstream stream), event, stream)
ENTRY(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), stream, event, flags)
ENTRY(cuStreamWaitEvent_ptsz, (CUstream stream, CUevent event, unsigned flags),
      stream, event, flags)
ENTRY(cuEventSynchronize, (CUevent event), event)
ENTRY(cuStreamSynchronize, (CUstream stream), stream)
ENTRY(cuStreamSynchronize_ptsz, (CUstream stream), stream)
ENTRY(cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode), stream, mode)
ENTRY(cuStreamEndCapture, (CUstream stream, CUgraph* graph), stream, graph)
// clang-format on

CUresult cuCtxSynchronize() {
  // With a variable it begins as the driver's functions do, and can be patched.
  const CUresult result = run_entry(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, nullptr);
  return result;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(std::uintptr_t{1} + current_device_number());
  return CUDA_SUCCESS;
}

/// A kernel's handle is the address of its name, and is a CUkernel, as CUDA 13's runtime has them.
CUresult cuFuncGetName(const char**, CUfunction) { return CUDA_ERROR_INVALID_HANDLE; }

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  *name = reinterpret_cast<const char*>(kernel);
  return CUDA_SUCCESS;
}

}  // extern "C"
