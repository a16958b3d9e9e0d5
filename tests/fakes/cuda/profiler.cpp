// A profiler that links CUPTI and makes the calls that PyTorch's and JAX's do. `stop` prints what
// it got.

#include <unistd.h>

#include "driver.hpp"

using fake_cuda::expect;

namespace {

int kernels = 0;
int launch_callbacks = 0;
CUpti_SubscriberHandle handle = nullptr;

void count(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) { ++launch_callbacks; }

void succeed(CUptiResult result) { expect(result == CUPTI_SUCCESS, "the profiler was refused"); }

void lend(std::uint8_t** bytes, std::size_t* size, std::size_t*) {
  *size = 1 << 20;
  *bytes = new std::uint8_t[*size];
}

void take_back(CUcontext, std::uint32_t, std::uint8_t* bytes, std::size_t size, std::size_t used) {
  expect(size == 1 << 20, "the profiler was given another tool's buffer");
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(bytes, used, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
      expect(reinterpret_cast<CUpti_ActivityAPI*>(record)->threadId == std::uint32_t(gettid()),
             "the profiler was not given the thread ids that it chose");
    }
    kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  }
}

}  // namespace

#if FAKE_CUPTI_MAJOR >= 13
extern "C" void subscribe_v2() { succeed(cuptiSubscribe_v2(&handle, count, nullptr, nullptr)); }
#endif

extern "C" void start() {
  if (handle == nullptr) succeed(cuptiSubscribe(&handle, count, nullptr));
  kernels = launch_callbacks = 0;
  succeed(cuptiEnableCallback(1, handle, CUPTI_CB_DOMAIN_RUNTIME_API,
                              CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000));
  succeed(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  succeed(cuptiActivityRegisterTimestampCallback([] { return fake_cuda::now() / 3; }));
  succeed(cuptiActivityRegisterCallbacks(lend, take_back));
  succeed(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  succeed(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME));
}

extern "C" void stop() {
  succeed(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  succeed(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_RUNTIME));
  succeed(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  std::printf("%d kernels, %d callbacks\n", kernels, launch_callbacks);
}

/// As Triton's Proton ends: it flushes while its records are still on.
extern "C" void finalize() {
  succeed(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  succeed(cuptiFinalize());
  handle = nullptr;
  std::printf("%d kernels, %d callbacks\n", kernels, launch_callbacks);
}
