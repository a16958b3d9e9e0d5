#include "tracer/failures/failure_arguments.hpp"

namespace gpuwhy {
namespace {

template <class Parameters>
const Parameters& given_as(const void* parameters) {
  return *static_cast<const Parameters*>(parameters);
}

template <class Parameters>
std::optional<CUstream> launch_stream(const void* parameters, CUstream default_stream) {
  const auto& given = given_as<Parameters>(parameters);
  if constexpr (requires { given.config; }) {
    if (given.config == nullptr) return std::nullopt;
    return given.config->hStream != nullptr ? given.config->hStream : default_stream;
  } else {
    return given.hStream != nullptr ? given.hStream : default_stream;
  }
}

MemoryRequest request_of(const cuMemCreate_params& given) {
  if (given.prop == nullptr) return {given.size};
  const CUmemLocation& location = given.prop->location;
  return {given.size, location.id, location.type != CU_MEM_LOCATION_TYPE_DEVICE};
}

}  // namespace

// clang-format off
#define GPUWHY_LAUNCH(name) \
  case CUPTI_DRIVER_TRACE_CBID_##name: \
    return launch_stream<name##_params>(parameters, CU_STREAM_LEGACY); \
  case CUPTI_DRIVER_TRACE_CBID_##name##_ptsz: \
    return launch_stream<name##_ptsz_params>(parameters, CU_STREAM_PER_THREAD)
#define GPUWHY_ALLOCATION(name) \
  case CUPTI_DRIVER_TRACE_CBID_##name: \
    return MemoryRequest{given_as<name##_params>(parameters).bytesize}
// clang-format on

std::optional<CUstream> stream_of_launch(CUpti_CallbackId driver_call, const void* parameters) {
  if (parameters == nullptr) return std::nullopt;
  switch (driver_call) {
    GPUWHY_LAUNCH(cuLaunchKernel);
    GPUWHY_LAUNCH(cuLaunchKernelEx);
    GPUWHY_LAUNCH(cuLaunchCooperativeKernel);
    GPUWHY_LAUNCH(cuGraphLaunch);
    default:
      return std::nullopt;
  }
}

std::optional<CUstream> stream_of_download(CUpti_CallbackId driver_call) {
  if (driver_call == CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2) return CU_STREAM_LEGACY;
  if (driver_call == CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2_ptds) return CU_STREAM_PER_THREAD;
  return std::nullopt;
}

std::optional<MemoryRequest> memory_request(CUpti_CallbackId driver_call, const void* parameters) {
  if (parameters == nullptr) return std::nullopt;
  switch (driver_call) {
    GPUWHY_ALLOCATION(cuMemAlloc_v2);
    GPUWHY_ALLOCATION(cuMemAllocAsync);
    GPUWHY_ALLOCATION(cuMemAllocAsync_ptsz);
    GPUWHY_ALLOCATION(cuMemAllocFromPoolAsync);
    GPUWHY_ALLOCATION(cuMemAllocFromPoolAsync_ptsz);
    case CUPTI_DRIVER_TRACE_CBID_cuMemCreate:
      return request_of(given_as<cuMemCreate_params>(parameters));
    case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain:
      return MemoryRequest{.device = given_as<cuDevicePrimaryCtxRetain_params>(parameters).dev};
    default:
      return std::nullopt;
  }
}

#undef GPUWHY_LAUNCH
#undef GPUWHY_ALLOCATION

}  // namespace gpuwhy
