#pragma once

#include <cupti.h>

// The functions that the fake CUPTI knows.
namespace fake_cuda {

#define NAMED(prefix, name)        \
  case prefix##_TRACE_CBID_##name: \
    return #name

inline const char* runtime_name(CUpti_CallbackId id) {
  switch (id) {
    NAMED(CUPTI_RUNTIME, cudaLaunchKernel_v7000);
    NAMED(CUPTI_RUNTIME, cudaGraphLaunch_v10000);
    NAMED(CUPTI_RUNTIME, cudaMemcpyAsync_ptsz_v7000);
    NAMED(CUPTI_RUNTIME, cudaMemset_v3020);
    NAMED(CUPTI_RUNTIME, cudaMalloc_v3020);
    NAMED(CUPTI_RUNTIME, cudaFree_v3020);
    NAMED(CUPTI_RUNTIME, cudaMallocHost_v3020);
    NAMED(CUPTI_RUNTIME, cudaDeviceSynchronize_v3020);
    NAMED(CUPTI_RUNTIME, cudaEventRecord_v3020);
    NAMED(CUPTI_RUNTIME, cudaEventSynchronize_v3020);
    NAMED(CUPTI_RUNTIME, cudaStreamSynchronize_v3020);
    NAMED(CUPTI_RUNTIME, cudaMallocManaged_v6000);
    NAMED(CUPTI_RUNTIME, cudaGetDevice_v3020);
    NAMED(CUPTI_RUNTIME, cudaStreamSetAttribute_v11000);
    default:
      return nullptr;
  }
}

inline const char* driver_name(CUpti_CallbackId id) {
  switch (id) {
    NAMED(CUPTI_DRIVER, cuLaunchKernel);
    NAMED(CUPTI_DRIVER, cuGraphLaunch);
    NAMED(CUPTI_DRIVER, cuGraphInstantiateWithFlags);
    NAMED(CUPTI_DRIVER, cuMemcpyAsync);
    NAMED(CUPTI_DRIVER, cuMemsetD8_v2);
    NAMED(CUPTI_DRIVER, cuMemAlloc_v2);
    NAMED(CUPTI_DRIVER, cuMemFree_v2);
    NAMED(CUPTI_DRIVER, cuCtxSynchronize);
    NAMED(CUPTI_DRIVER, cuEventRecord);
    NAMED(CUPTI_DRIVER, cuEventRecord_ptsz);
    NAMED(CUPTI_DRIVER, cuEventQuery);
    NAMED(CUPTI_DRIVER, cuEventSynchronize);
    NAMED(CUPTI_DRIVER, cuStreamWaitEvent);
    NAMED(CUPTI_DRIVER, cuStreamWaitEvent_ptsz);
    NAMED(CUPTI_DRIVER, cuStreamSynchronize);
    NAMED(CUPTI_DRIVER, cuStreamSynchronize_ptsz);
    NAMED(CUPTI_DRIVER, cuMemcpyHtoDAsync_v2);
    NAMED(CUPTI_DRIVER, cuMemAllocManaged);
    NAMED(CUPTI_DRIVER, cuMemBatchDecompressAsync);
    NAMED(CUPTI_DRIVER, cuTexObjectCreate);
    NAMED(CUPTI_DRIVER, cuStreamSetAttribute);
    NAMED(CUPTI_DRIVER, cuLaunchKernelEx);
    NAMED(CUPTI_DRIVER, cuCtxSetLimit);
    NAMED(CUPTI_DRIVER, cuDriverGetVersion);
    default:
      return nullptr;
  }
}

inline const char* name_of(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return domain == CUPTI_CB_DOMAIN_RUNTIME_API ? runtime_name(id) : driver_name(id);
}

#undef NAMED

}  // namespace fake_cuda
