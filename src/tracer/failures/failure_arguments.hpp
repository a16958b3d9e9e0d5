#pragma once

#include <optional>

#include "vendor/cupti.hpp"

// What the failure log needs of a driver call's arguments. Each gives nothing for other functions.
namespace gpuwhy {

/// The stream of a launch. The default stream is named, never null.
std::optional<CUstream> stream_of_launch(CUpti_CallbackId driver_call, const void* parameters);

/// The stream that a blocking download waits for.
std::optional<CUstream> stream_of_download(CUpti_CallbackId driver_call);

struct MemoryRequest {
  std::uint64_t bytes = 0;
  std::optional<CUdevice> device;  ///< Else that of the current context.
  bool is_for_host = false;
};

std::optional<MemoryRequest> memory_request(CUpti_CallbackId driver_call, const void* parameters);

}  // namespace gpuwhy
