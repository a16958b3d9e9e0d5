#pragma once

#include <optional>

#include "tracer/hooks/quick_launches.hpp"
#include "tracer/streams/call_arguments.hpp"

// What the quick way reads from a call. Each function has only the overload that suits it, if any.
namespace gpuwhy {

/// Stands for the parameters of `cuCtxSynchronize`, for which CUPTI has no type.
struct NoParameters {};

/// A launch that sets no L2 window.
struct PlainLaunch {
  wire::LaunchBuffer::Kind kind = wire::LaunchBuffer::Kind::transfer;
  std::uintptr_t key = 0;     ///< Of a kernel or graph.
  CUstream stream = nullptr;  ///< Likewise, and then never null.
};

template <class Type, class... Others>
concept AnyOf = (std::is_same_v<Type, Others> || ...);

template <class Parameters>
CUstream named_stream(CUstream stream) {
  constexpr bool is_per_thread =
      AnyOf<Parameters, cuLaunchKernel_ptsz_params, cuLaunchKernelEx_ptsz_params,
            cuLaunchCooperativeKernel_ptsz_params, cuGraphLaunch_ptsz_params,
            cuStreamSynchronize_ptsz_params, cuStreamWaitEvent_ptsz_params,
            cuEventRecord_ptsz_params, cuEventRecordWithFlags_ptsz_params>;
  if (stream != nullptr) return stream;
  return is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

template <class Parameters>
concept KernelLaunch = requires(Parameters given) {
  given.kernelParams;
};
template <class Parameters>
concept InStream = requires(Parameters given) {
  given.hStream;
};
template <class Parameters>
concept Copy = requires(Parameters given) {
  given.ByteCount;
};
template <class Parameters>
concept WritesToGpu = requires(Parameters given) {
  given.dstDevice;
};
template <class Parameters>
concept TransferInStream = InStream<Parameters> &&(Copy<Parameters> || WritesToGpu<Parameters>);

std::optional<PlainLaunch> plain_launch(const TransferInStream auto&) { return PlainLaunch{}; }

template <KernelLaunch Parameters>
std::optional<PlainLaunch> plain_launch(const Parameters& given) {
  if (given.f == nullptr) return std::nullopt;
  CUstream stream = nullptr;
  if constexpr (InStream<Parameters>) {
    stream = given.hStream;
  } else {
    if (given.config == nullptr) return std::nullopt;
    const CUlaunchConfig& config = *given.config;
    for (unsigned i = 0; config.attrs != nullptr && i < config.numAttrs; ++i) {
      if (config.attrs[i].id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW) return std::nullopt;
    }
    stream = config.hStream;
  }
  return PlainLaunch{wire::LaunchBuffer::Kind::kernel, QuickLaunches::key_of(given.f),
                     named_stream<Parameters>(stream)};
}

template <AnyOf<cuGraphLaunch_params, cuGraphLaunch_ptsz_params> Parameters>
std::optional<PlainLaunch> plain_launch(const Parameters& given) {
  // The twins name their graph differently.
  const auto& [graph, stream] = given;
  return PlainLaunch{wire::LaunchBuffer::Kind::graph, QuickLaunches::key_of(graph),
                     named_stream<Parameters>(stream)};
}

template <AnyOf<NoParameters, cuCtxSynchronize_v2_params> Parameters>
DependencyArguments plain_wait(const Parameters&) {
  return {DependencyKind::device_sync};
}

template <AnyOf<cuStreamSynchronize_params, cuStreamSynchronize_ptsz_params> Parameters>
DependencyArguments plain_wait(const Parameters& given) {
  return {DependencyKind::stream_sync, named_stream<Parameters>(given.hStream)};
}

inline DependencyArguments plain_wait(const cuEventSynchronize_params& given) {
  return {DependencyKind::event_sync, nullptr, given.hEvent};
}

template <AnyOf<cuStreamWaitEvent_params, cuStreamWaitEvent_ptsz_params> Parameters>
DependencyArguments plain_wait(const Parameters& given) {
  return {DependencyKind::stream_wait, named_stream<Parameters>(given.hStream), given.hEvent};
}

template <AnyOf<cuEventRecord_params, cuEventRecord_ptsz_params, cuEventRecordWithFlags_params,
                cuEventRecordWithFlags_ptsz_params>
              Parameters>
DependencyArguments plain_wait(const Parameters& given) {
  return {DependencyKind::event_record, named_stream<Parameters>(given.hStream), given.hEvent};
}

}  // namespace gpuwhy
