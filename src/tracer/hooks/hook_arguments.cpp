#include "tracer/hooks/hook_arguments.hpp"

namespace gpuwhy {
namespace {

CUfunction function_in(const auto& given, CUstream) { return given.f; }

CUstream given_stream(const auto& given, CUstream default_stream) {
  if constexpr (requires { given.hStream; }) {
    return given.hStream != nullptr ? given.hStream : default_stream;
  } else {
    return given.stream != nullptr ? given.stream : default_stream;
  }
}

Allocation device_block(const auto& given, CUstream) { return {*given.dptr, given.bytesize}; }

Allocation ordered_block(const auto& given, CUstream default_stream) {
  return {.address = *given.dptr,
          .bytes = given.bytesize,
          .stream = given_stream(given, default_stream)};
}

Allocation managed_block(const auto& given, CUstream) {
  return {*given.dptr, given.bytesize, MemoryKind::managed};
}

Allocation pitched_block(const auto& given, CUstream) {
  return {*given.dptr, *given.pPitch * given.Height};
}

Allocation pinned_block(const auto& given, CUstream) {
  return {reinterpret_cast<std::uintptr_t>(*given.pp), given.bytesize, MemoryKind::pinned};
}

Allocation physical_block(const auto& given, CUstream) {
  const CUmemLocation& location = given.prop->location;
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE)
    return {*given.handle, given.size, MemoryKind::pinned};
  return {*given.handle, given.size, MemoryKind::device, location.id};
}

std::uint64_t freed_address(const auto& given, CUstream) {
  if constexpr (requires { given.dptr; }) {
    return given.dptr;
  } else if constexpr (requires { given.handle; }) {
    return given.handle;
  } else {
    return reinterpret_cast<std::uintptr_t>(given.p);
  }
}

}  // namespace

// clang-format off
#define GPUWHY_READ_AS(name, reader, default_stream) \
  case CUPTI_DRIVER_TRACE_CBID_##name: \
    return reader(*static_cast<const name##_params*>(call.parameters), default_stream)
#define GPUWHY_READ(name, reader) GPUWHY_READ_AS(name, reader, CU_STREAM_LEGACY)
#define GPUWHY_READ_TWINS(name, reader) \
  GPUWHY_READ(name, reader); \
  GPUWHY_READ_AS(name##_ptsz, reader, CU_STREAM_PER_THREAD)
// clang-format on

CUfunction launched_function(const HookedCall& call) {
  switch (call.id) {
    GPUWHY_READ_TWINS(cuLaunchKernel, function_in);
    GPUWHY_READ_TWINS(cuLaunchKernelEx, function_in);
    GPUWHY_READ_TWINS(cuLaunchCooperativeKernel, function_in);
    default:
      return nullptr;
  }
}

CUgraphExec launched_graph(const HookedCall& call) {
  const bool is_launch = call.id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch ||
                         call.id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz;
  return is_launch ? static_cast<const cuGraphLaunch_params*>(call.parameters)->hGraph : nullptr;
}

std::optional<CUstream> stream_of_host_wait(const HookedCall& call) {
  switch (call.id) {
    GPUWHY_READ_TWINS(cuLaunchHostFunc, given_stream);
    GPUWHY_READ_TWINS(cuStreamAddCallback, given_stream);
    GPUWHY_READ_TWINS(cuStreamWaitValue32_v2, given_stream);
    GPUWHY_READ_TWINS(cuStreamWaitValue64_v2, given_stream);
    GPUWHY_READ_TWINS(cuStreamBatchMemOp_v2, given_stream);
    GPUWHY_READ_TWINS(cuWaitExternalSemaphoresAsync, given_stream);
    default:
      return std::nullopt;
  }
}

std::optional<CUcontext> named_context(const HookedCall& call) {
  if (call.id != CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2) return std::nullopt;
  CUcontext context = static_cast<const cuCtxSynchronize_v2_params*>(call.parameters)->ctx;
  return context != nullptr ? std::optional{context} : std::nullopt;
}

int change_in_captures(const HookedCall& call) {
  switch (call.id) {
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz:
      return call.result == CUDA_SUCCESS ? 1 : 0;
    case CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz:
      // A capture that has gone wrong ends too.
      return call.result == CUDA_SUCCESS || call.result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                     call.result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED
                 ? -1
                 : 0;
    default:
      return 0;
  }
}

std::optional<Allocation> allocation_of(const HookedCall& call) {
  switch (call.id) {
    GPUWHY_READ(cuMemAlloc_v2, device_block);
    GPUWHY_READ_TWINS(cuMemAllocAsync, ordered_block);
    GPUWHY_READ_TWINS(cuMemAllocFromPoolAsync, ordered_block);
    GPUWHY_READ(cuMemAllocPitch_v2, pitched_block);
    GPUWHY_READ(cuMemAllocManaged, managed_block);
    GPUWHY_READ(cuMemAllocHost_v2, pinned_block);
    GPUWHY_READ(cuMemHostAlloc, pinned_block);
    GPUWHY_READ(cuMemCreate, physical_block);
    default:
      return std::nullopt;
  }
}

std::optional<std::uint64_t> released_address(const HookedCall& call) {
  switch (call.id) {
    GPUWHY_READ(cuMemFree_v2, freed_address);
    GPUWHY_READ_TWINS(cuMemFreeAsync, freed_address);
    GPUWHY_READ(cuMemRelease, freed_address);
    GPUWHY_READ(cuMemFreeHost, freed_address);
    default:
      return std::nullopt;
  }
}

#undef GPUWHY_READ_AS
#undef GPUWHY_READ
#undef GPUWHY_READ_TWINS

}  // namespace gpuwhy
