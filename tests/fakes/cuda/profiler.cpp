// A profiler that links CUPTI and makes the calls that PyTorch's and JAX's do. `stop` prints what
// it got.

#include <unistd.h>

#include "driver.hpp"

using fake_cuda::expect;

namespace {

int kernels = 0;
int launch_callbacks = 0;
int lent_buffers = 0;
CUpti_SubscriberHandle handle = nullptr;

void count(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) { ++launch_callbacks; }

void succeed(CUptiResult result) { expect(result == CUPTI_SUCCESS, "the profiler was refused"); }

void lend(std::uint8_t** bytes, std::size_t* size, std::size_t*) {
  ++lent_buffers;
  *size = 1 << 20;
  *bytes = new std::uint8_t[*size];
}

void take_back(CUcontext, std::uint32_t, std::uint8_t* bytes, std::size_t size, std::size_t used) {
  expect(size == 1 << 20, "the profiler was given another tool's buffer");
  --lent_buffers;
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(bytes, used, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
      expect(reinterpret_cast<CUpti_ActivityAPI*>(record)->threadId == std::uint32_t(gettid()),
             "the profiler was not given the thread ids that it chose");
    }
    expect(record->kind != CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
           "the profiler was given records that it did not ask for");
    kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  }
}

}  // namespace

#if FAKE_CUPTI_MAJOR >= 13
extern "C" void subscribe_v2() { succeed(cuptiSubscribe_v2(&handle, count, nullptr, nullptr)); }

/// As in JAX 0.12: after this refusal, `start` subscribes in the older way.
extern "C" void subscribe_as_xla() {
  CUpti_SubscriberParams parameters{sizeof parameters, "XlaGpuTracer"};
  const CUptiResult result = cuptiSubscribe_v2(&handle, count, nullptr, &parameters);
  if (result != CUPTI_ERROR_NOT_SUPPORTED) succeed(result);
}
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

extern "C" void enable() {
  succeed(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  succeed(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME));
}

extern "C" void disable() {
  succeed(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  succeed(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_RUNTIME));
}

extern "C" void flush() { succeed(cuptiActivityFlushAll(0)); }

/// As Kineto ends: without a flush, if all its buffers are back.
extern "C" void stop() {
  disable();
  if (lent_buffers > 0) succeed(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  std::printf("%d kernels, %d callbacks\n", kernels, launch_callbacks);
}

/// As Triton's Proton ends: it flushes while its records are still on.
extern "C" void finalize() {
  succeed(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  succeed(cuptiFinalize());
  handle = nullptr;
  std::printf("%d kernels, %d callbacks\n", kernels, launch_callbacks);
}
