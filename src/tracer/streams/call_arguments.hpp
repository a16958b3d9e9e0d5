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
