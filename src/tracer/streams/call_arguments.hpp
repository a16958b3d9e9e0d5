#pragma once

#include "model/dependencies.hpp"
#include "vendor/cupti.hpp"

// The arguments of the driver's calls that order or copy. The runtime's calls come to these, with
// the same correlation, so one callback serves both APIs.
namespace gpuwhy {

struct DependencyArguments {
  DependencyKind kind = DependencyKind::device_sync;
  CUstream stream = nullptr;  ///< The default stream is named, never null. Null without a stream.
  CUevent event = nullptr;
};

struct CopyArguments {
  std::uintptr_t destination = 0;
  std::uintptr_t source = 0;
  std::size_t bytes = 0;
  CopyDirection direction = CopyDirection::unknown;  ///< Unknown where the addresses decide.
  CUstream stream = nullptr;                         ///< As above. Null for a blocking copy.
};

/// Stands for the parameters of `cuCtxSynchronize`, for which CUPTI has no type.
struct NoParameters {};

template <class Type, class... Others>
concept AnyOf = (std::is_same_v<Type, Others> || ...);

/// Which stream a null handle stands for depends on the function that was called.
template <class Parameters>
CUstream named_stream(CUstream stream) {
  constexpr bool is_per_thread =
      AnyOf<Parameters, cuLaunchKernel_ptsz_params, cuLaunchKernelEx_ptsz_params,
            cuLaunchCooperativeKernel_ptsz_params, cuGraphLaunch_ptsz_params,
            cuStreamSynchronize_ptsz_params, cuStreamWaitEvent_ptsz_params,
            cuEventRecord_ptsz_params, cuEventRecordWithFlags_ptsz_params,
            cuMemcpyAsync_ptsz_params, cuMemcpyHtoDAsync_v2_ptsz_params,
            cuMemcpyDtoHAsync_v2_ptsz_params>;
  if (stream != nullptr) return stream;
  return is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

template <AnyOf<NoParameters, cuCtxSynchronize_v2_params> Parameters>
DependencyArguments dependency_of(const Parameters&) {
  return {DependencyKind::device_sync};
}

template <AnyOf<cuStreamSynchronize_params, cuStreamSynchronize_ptsz_params> Parameters>
DependencyArguments dependency_of(const Parameters& given) {
  return {DependencyKind::stream_sync, named_stream<Parameters>(given.hStream)};
}

inline DependencyArguments dependency_of(const cuEventSynchronize_params& given) {
  return {DependencyKind::event_sync, nullptr, given.hEvent};
}

template <AnyOf<cuStreamWaitEvent_params, cuStreamWaitEvent_ptsz_params> Parameters>
DependencyArguments dependency_of(const Parameters& given) {
  return {DependencyKind::stream_wait, named_stream<Parameters>(given.hStream), given.hEvent};
}

template <AnyOf<cuEventRecord_params, cuEventRecord_ptsz_params, cuEventRecordWithFlags_params,
                cuEventRecordWithFlags_ptsz_params>
              Parameters>
DependencyArguments dependency_of(const Parameters& given) {
  return {DependencyKind::event_record, named_stream<Parameters>(given.hStream), given.hEvent};
}

template <class Arguments>
using ArgumentReader = Arguments (*)(const void* parameters);

// Both give null for any other function.
ArgumentReader<DependencyArguments> dependency_reader(CUpti_CallbackId driver_call);
ArgumentReader<CopyArguments> copy_reader(CUpti_CallbackId driver_call);

/// The legacy stream cannot be captured, and the driver may refuse to be asked about it.
bool is_being_captured(const auto& driver, CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return stream != CU_STREAM_LEGACY && driver.is_capturing(stream, &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace gpuwhy
