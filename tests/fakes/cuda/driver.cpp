#include "driver.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "api_call.hpp"
#include "streams.hpp"

using namespace fake_cuda;

namespace {

std::atomic<const Observer*> observer = nullptr;
std::atomic<bool> initialized = false;
std::atomic<bool> forked_after_init = false;
std::atomic<std::uint32_t> last_correlation = 0;
std::mutex kernels_mutex;
std::atomic<int> fault = 0;
std::atomic<std::uint64_t> fault_time = 0;
thread_local int next_launch_delay = 0;
thread_local std::uint32_t current_device = 0;
thread_local std::uint32_t current_correlation = 0;

/// The name's lasting copy. A kernel's first launch loads it.
const char* load_kernel(const char* name) {
  static auto& loaded = *new std::set<std::string>;
  const std::uint64_t start = now();
  std::unique_lock lock{kernels_mutex};
  const auto kernel = loaded.insert(name);
  lock.unlock();
  const Observer* watching = observer;
  if (kernel.second && watching != nullptr) {
    watching->overhead(CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING, start);
  }
  return kernel.first->c_str();
}

CUresult check_device(CUdevice device) {
  if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
  const bool exists = device >= 0 && device < setting("FAKE_CUDA_DEVICES", 1);
  return exists ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

bool has_faulted() { return fault != 0 && now() >= fault_time; }

void inject() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  void* entry = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
  if (entry != nullptr) reinterpret_cast<int (*)()>(entry)();
}

}  // namespace

void fake_cuda::submit(Work work, int microseconds) {
  expect(initialized && !forked_after_init, "work needs cuInit in this very process");
  work.device = current_device;
  work.correlation = current_correlation;
  if (has_faulted() || !enqueue(work, microseconds)) return;
  const char* mark = work.name != nullptr ? std::strstr(work.name, "fault") : nullptr;
  if (fault == 0 && mark != nullptr && microseconds > 0) {
    fault_time = work.end;
    fault = static_cast<int>(std::strtol(mark + std::strlen("fault"), nullptr, 10));
  }
  // Nothing says that CUPTI has a record of a kernel that faults, or of the work behind it.
  if (fault == 0) report(work);
}

void fake_cuda::report(const Work& work) {
  if (const Observer* watching = observer) watching->work(work);
}

std::uint32_t fake_cuda::current_device_number() { return current_device; }

ApiCall::ApiCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* parameters,
                 const char* symbol)
    : outer_{current_correlation} {
  if (outer_ == 0) current_correlation = ++last_correlation;
  call_ = {domain, id, current_correlation, now(), outer_ != 0, parameters, symbol};
  if (const Observer* watching = observer) watching->call(call_, CUPTI_API_ENTER);
}

CUresult ApiCall::result() const {
  return has_faulted() ? static_cast<CUresult>(fault.load()) : call_.result;
}

ApiCall::~ApiCall() {
  call_.result = result();
  if (const Observer* watching = observer) watching->call(call_, CUPTI_API_EXIT);
  current_correlation = outer_;
}

#undef cuDeviceGetUuid

extern "C" {

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (forked_after_init) return CUDA_ERROR_NOT_INITIALIZED;
  if (initialized) return CUDA_SUCCESS;
  inject();
  pthread_atfork(nullptr, nullptr, [] { forked_after_init = true; });
  initialized = true;
  if (const Observer* watching = observer) watching->resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  const ApiCall call = driver_call(CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion);
  *version = setting("FAKE_CUDA_VERSION", 13000);
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph,
                                     unsigned long long flags) {
  const cuGraphInstantiateWithFlags_params parameters{instance, graph, flags};
  const ApiCall call =
      driver_call(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, &parameters);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = setting("FAKE_CUDA_DEVICES", 1);
  return initialized ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) { return check_device(*device = ordinal); }

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  std::snprintf(name, size, "Fake GPU");
  return check_device(device);
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  *uuid = {};
  uuid->bytes[15] = static_cast<char>(device);
  return check_device(device);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) {
    *value = 132;
  } else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) {
    *value = 9;
  } else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) {
    *value = 0;
  } else if (attribute == CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE) {
    *value = max_window_bytes;
  } else if (attribute == CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE) {
    *value = max_set_aside_bytes;
  } else {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return check_device(device);
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return check_device(*device = static_cast<CUdevice>(current_device));
}

void fake_cuda_observe(const Observer* watching) {
  const Observer* earlier = observer.exchange(watching);
  expect(earlier == nullptr || earlier == watching, "two copies of CUPTI were initialised");
}

void fake_cuda_set_device(int device) {
  expect(check_device(device) == CUDA_SUCCESS, "no such device");
  current_device = device;
}

void fake_cuda_delay_next_launch(int microseconds) { next_launch_delay = microseconds; }

void fake_cuda_launch(const char* name, int microseconds) {
  const ApiCall call =
      runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, load_kernel(name));
  fake_cuda_launch_by_driver(name, microseconds);
}

void fake_cuda_launch_by_driver(const char* name, int microseconds) {
  const char* loaded = load_kernel(name);
  next_entry_does(
      [=] {
        if (const int delay = std::exchange(next_launch_delay, 0); delay > 0) ::usleep(delay);
        submit({.name = loaded}, microseconds);
        if (setting("CUDA_LAUNCH_BLOCKING", 0) == 1) wait_for_stream();
      },
      loaded);
  const auto kernel = reinterpret_cast<CUfunction>(const_cast<char*>(loaded));
  cuLaunchKernel(kernel, 0, 0, 0, 0, 0, 0, 0, launch_stream(), nullptr, nullptr);
}

void fake_cuda_launch_host_function(int microseconds) {
  next_entry_does([=] {
    Work unrecorded;
    enqueue(unrecorded, microseconds);
  });
  cuLaunchHostFunc(launch_stream(), nullptr, nullptr);
}

void fake_cuda_launch_graph(const char* name, int kernels, int microseconds) {
  const cuGraphLaunch_params parameters{
      reinterpret_cast<CUgraphExec>(const_cast<char*>(load_kernel(name)) + 1), launch_stream()};
  const ApiCall call{CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000,
                     &parameters};
  next_entry_does([=] {
    for (int i = 0; i < kernels; ++i) submit({.name = load_kernel(name), .graph = 2}, microseconds);
  });
  cuGraphLaunch(parameters.hGraph, parameters.hStream);
}

void fake_cuda_copy(int cupti_direction, int bytes) {
  const ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_ptsz_v7000);
  const auto direction = static_cast<CUpti_ActivityMemcpyKind>(cupti_direction);
  const bool peer = direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
  next_entry_does([=] {
    submit({peer ? CUPTI_ACTIVITY_KIND_MEMCPY2 : CUPTI_ACTIVITY_KIND_MEMCPY, nullptr,
            static_cast<std::uint64_t>(bytes), direction},
           10);
  });
  cuMemcpyAsync(0, 0, bytes, current_stream());
}

void fake_cuda_memset(int bytes) {
  const ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMemset_v3020);
  next_entry_does([=] {
    submit({CUPTI_ACTIVITY_KIND_MEMSET, nullptr, static_cast<std::uint64_t>(bytes)}, 5);
  });
  cuMemsetD8(0, 0, bytes);
}

void fake_cuda_allocate_and_free(int bytes) {
  CUdeviceptr address = ::pthread_self();
  for (const bool released : {false, true}) {
    const ApiCall call = runtime_call(released ? CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020
                                               : CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020);
    next_entry_does([=] {
      submit({.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
              .bytes = static_cast<std::uint64_t>(bytes),
              .released = released},
             0);
    });
    released ? cuMemFree(address) : cuMemAlloc(&address, bytes);
  }
}

void fake_cuda_synchronize() {
  const ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020);
  next_entry_does(wait_for_device);
  cuCtxSynchronize();
}

void fake_cuda_restart_correlations() { last_correlation = 0; }

void fake_cuda_get_device() { runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020); }

}  // extern "C"
