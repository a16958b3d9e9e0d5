#pragma once

#include <optional>

#include "tracer/hooks/quick_launches.hpp"
#include "tracer/streams/call_arguments.hpp"

// What the quick way reads from a launch. Each function has only the overload that suits it, if
// any.
namespace gpuwhy {

/// A launch that sets no L2 window.
struct PlainLaunch {
  wire::LaunchBuffer::Kind kind = wire::LaunchBuffer::Kind::transfer;
  std::uintptr_t key = 0;     ///< Of a kernel or graph.
  CUstream stream = nullptr;  ///< Likewise, and then never null.
};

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

}  // namespace gpuwhy
