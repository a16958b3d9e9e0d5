#include "tracer/streams/call_arguments.hpp"

namespace gpuwhy {
namespace {

/// Which stream a null handle stands for.
enum class DefaultStream { legacy, per_thread };

template <DefaultStream Default, class Parameters>
CUstream stream_in(const Parameters& given) {
  if constexpr (requires { given.hStream; }) {
    if (given.hStream != nullptr) return given.hStream;
    return Default == DefaultStream::legacy ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD;
  }
  return nullptr;
}

template <class Parameters, DefaultStream Default, DependencyKind Kind>
DependencyArguments read_dependency(const void* parameters) {
  const auto& given = *static_cast<const Parameters*>(parameters);
  DependencyArguments arguments{Kind, stream_in<Default>(given)};
  if constexpr (requires { given.hEvent; }) arguments.event = given.hEvent;
  return arguments;
}

template <class Parameters, DefaultStream Default>
CopyArguments read_copy(const void* parameters) {
  const auto& given = *static_cast<const Parameters*>(parameters);
  CUstream stream = stream_in<Default>(given);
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
#define GPUWHY_CASE(name, stream, reader, ...) \
  case CUPTI_DRIVER_TRACE_CBID_##name: \
    return reader<name##_params, DefaultStream::stream __VA_OPT__(,) __VA_ARGS__>
// clang-format on

ArgumentReader<DependencyArguments> dependency_reader(CUpti_CallbackId driver_call) {
  using enum DependencyKind;
  switch (driver_call) {
    GPUWHY_CASE(cuEventRecord, legacy, read_dependency, event_record);
    GPUWHY_CASE(cuEventRecord_ptsz, per_thread, read_dependency, event_record);
    GPUWHY_CASE(cuEventRecordWithFlags, legacy, read_dependency, event_record);
    GPUWHY_CASE(cuEventRecordWithFlags_ptsz, per_thread, read_dependency, event_record);
    GPUWHY_CASE(cuStreamWaitEvent, legacy, read_dependency, stream_wait);
    GPUWHY_CASE(cuStreamWaitEvent_ptsz, per_thread, read_dependency, stream_wait);
    GPUWHY_CASE(cuEventSynchronize, legacy, read_dependency, event_sync);
    GPUWHY_CASE(cuStreamSynchronize, legacy, read_dependency, stream_sync);
    GPUWHY_CASE(cuStreamSynchronize_ptsz, per_thread, read_dependency, stream_sync);
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize:
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2:
      return [](const void*) { return DependencyArguments{device_sync}; };
    default:
      return nullptr;
  }
}

ArgumentReader<CopyArguments> copy_reader(CUpti_CallbackId driver_call) {
  switch (driver_call) {
    GPUWHY_CASE(cuMemcpy, legacy, read_copy);
    GPUWHY_CASE(cuMemcpy_ptds, per_thread, read_copy);
    GPUWHY_CASE(cuMemcpyAsync, legacy, read_copy);
    GPUWHY_CASE(cuMemcpyAsync_ptsz, per_thread, read_copy);
    GPUWHY_CASE(cuMemcpyHtoD_v2, legacy, read_copy);
    GPUWHY_CASE(cuMemcpyHtoD_v2_ptds, per_thread, read_copy);
    GPUWHY_CASE(cuMemcpyHtoDAsync_v2, legacy, read_copy);
    GPUWHY_CASE(cuMemcpyHtoDAsync_v2_ptsz, per_thread, read_copy);
    GPUWHY_CASE(cuMemcpyDtoH_v2, legacy, read_copy);
    GPUWHY_CASE(cuMemcpyDtoH_v2_ptds, per_thread, read_copy);
    GPUWHY_CASE(cuMemcpyDtoHAsync_v2, legacy, read_copy);
    GPUWHY_CASE(cuMemcpyDtoHAsync_v2_ptsz, per_thread, read_copy);
    default:
      return nullptr;
  }
}

#undef GPUWHY_CASE

}  // namespace gpuwhy
