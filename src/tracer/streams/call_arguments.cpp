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

template <class Parameters>
DependencyArguments read_dependency(const void* parameters) {
  return dependency_of(*static_cast<const Parameters*>(parameters));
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
#define GPUWHY_CASE(name, reader, ...) \
  case CUPTI_DRIVER_TRACE_CBID_##name: \
    return reader<name##_params __VA_OPT__(,) __VA_ARGS__>
// clang-format on

ArgumentReader<DependencyArguments> dependency_reader(CUpti_CallbackId driver_call) {
  switch (driver_call) {
    GPUWHY_CASE(cuEventRecord, read_dependency);
    GPUWHY_CASE(cuEventRecord_ptsz, read_dependency);
    GPUWHY_CASE(cuEventRecordWithFlags, read_dependency);
    GPUWHY_CASE(cuEventRecordWithFlags_ptsz, read_dependency);
    GPUWHY_CASE(cuStreamWaitEvent, read_dependency);
    GPUWHY_CASE(cuStreamWaitEvent_ptsz, read_dependency);
    GPUWHY_CASE(cuEventSynchronize, read_dependency);
    GPUWHY_CASE(cuStreamSynchronize, read_dependency);
    GPUWHY_CASE(cuStreamSynchronize_ptsz, read_dependency);
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize:
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2:
      return [](const void*) { return dependency_of(NoParameters{}); };
    default:
      return nullptr;
  }
}

ArgumentReader<CopyArguments> copy_reader(CUpti_CallbackId driver_call) {
  switch (driver_call) {
    GPUWHY_CASE(cuMemcpy, read_copy, DefaultStream::legacy);
    GPUWHY_CASE(cuMemcpy_ptds, read_copy, DefaultStream::per_thread);
    GPUWHY_CASE(cuMemcpyAsync, read_copy, DefaultStream::legacy);
    GPUWHY_CASE(cuMemcpyAsync_ptsz, read_copy, DefaultStream::per_thread);
    GPUWHY_CASE(cuMemcpyHtoD_v2, read_copy, DefaultStream::legacy);
    GPUWHY_CASE(cuMemcpyHtoD_v2_ptds, read_copy, DefaultStream::per_thread);
    GPUWHY_CASE(cuMemcpyHtoDAsync_v2, read_copy, DefaultStream::legacy);
    GPUWHY_CASE(cuMemcpyHtoDAsync_v2_ptsz, read_copy, DefaultStream::per_thread);
    GPUWHY_CASE(cuMemcpyDtoH_v2, read_copy, DefaultStream::legacy);
    GPUWHY_CASE(cuMemcpyDtoH_v2_ptds, read_copy, DefaultStream::per_thread);
    GPUWHY_CASE(cuMemcpyDtoHAsync_v2, read_copy, DefaultStream::legacy);
    GPUWHY_CASE(cuMemcpyDtoHAsync_v2_ptsz, read_copy, DefaultStream::per_thread);
    default:
      return nullptr;
  }
}

#undef GPUWHY_CASE

}  // namespace gpuwhy
