#include "tracer/streams/call_arguments.hpp"

namespace gpuwhy {
namespace {

template <class Parameters>
DependencyArguments read_dependency(const void* parameters) {
  return dependency_of(*static_cast<const Parameters*>(parameters));
}

template <class Parameters>
CopyArguments read_copy(const void* parameters) {
  const auto& given = *static_cast<const Parameters*>(parameters);
  CUstream stream = nullptr;
  if constexpr (requires { given.hStream; }) stream = named_stream<Parameters>(given.hStream);
  if constexpr (requires { given.srcHost; }) {
    return {given.dstDevice, reinterpret_cast<std::uintptr_t>(given.srcHost), given.ByteCount,
            CopyDirection::host_to_device, stream};
  } else if constexpr (requires { given.dstHost; }) {
    return {reinterpret_cast<std::uintptr_t>(given.dstHost), given.srcDevice, given.ByteCount,
            CopyDirection::device_to_host, stream};
  } else {
    return {given.dst, given.src, given.ByteCount, CopyDirection::unknown, stream};
  }
}

}  // namespace

// clang-format off
#define GPUWHY_CASE(name, kind) \
  case CUPTI_DRIVER_TRACE_CBID_##name: \
    return read_##kind<name##_params>
// clang-format on

ArgumentReader<DependencyArguments> dependency_reader(CUpti_CallbackId driver_call) {
  switch (driver_call) {
    GPUWHY_CASE(cuEventRecord, dependency);
    GPUWHY_CASE(cuEventRecord_ptsz, dependency);
    GPUWHY_CASE(cuEventRecordWithFlags, dependency);
    GPUWHY_CASE(cuEventRecordWithFlags_ptsz, dependency);
    GPUWHY_CASE(cuStreamWaitEvent, dependency);
    GPUWHY_CASE(cuStreamWaitEvent_ptsz, dependency);
    GPUWHY_CASE(cuEventSynchronize, dependency);
    GPUWHY_CASE(cuStreamSynchronize, dependency);
    GPUWHY_CASE(cuStreamSynchronize_ptsz, dependency);
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize:
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2:
      return [](const void*) { return dependency_of(NoParameters{}); };
    default:
      return nullptr;
  }
}

ArgumentReader<CopyArguments> copy_reader(CUpti_CallbackId driver_call) {
  switch (driver_call) {
    GPUWHY_CASE(cuMemcpy, copy);
    GPUWHY_CASE(cuMemcpy_ptds, copy);
    GPUWHY_CASE(cuMemcpyAsync, copy);
    GPUWHY_CASE(cuMemcpyAsync_ptsz, copy);
    GPUWHY_CASE(cuMemcpyHtoD_v2, copy);
    GPUWHY_CASE(cuMemcpyHtoD_v2_ptds, copy);
    GPUWHY_CASE(cuMemcpyHtoDAsync_v2, copy);
    GPUWHY_CASE(cuMemcpyHtoDAsync_v2_ptsz, copy);
    GPUWHY_CASE(cuMemcpyDtoH_v2, copy);
    GPUWHY_CASE(cuMemcpyDtoH_v2_ptds, copy);
    GPUWHY_CASE(cuMemcpyDtoHAsync_v2, copy);
    GPUWHY_CASE(cuMemcpyDtoHAsync_v2_ptsz, copy);
    default:
      return nullptr;
  }
}

#undef GPUWHY_CASE

}  // namespace gpuwhy
