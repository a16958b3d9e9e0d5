#pragma once

#include <optional>
#include <string_view>

#include "model/events.hpp"

/// What profilers only say through the names of their events.
namespace gpuwhy::recording {

/// From "Memcpy HtoD (Pageable -> Device)", "MemcpyH2D", or ROCm's "CopyHostToDevice" and
/// "MEMORY_COPY_HOST_TO_DEVICE".
CopyDirection copy_direction(std::string_view name);

/// Makes `op` a copy or a memset if its name says so, for formats that file those as kernels.
bool set_transfer_named(std::string_view name, GpuOp& op);

/// XLA's name for a GPU, before its number.
constexpr std::string_view xla_gpu_prefix = "/device:GPU:";

/// For the name of an argument, such as "kernel_details".
std::optional<OpKind> kind_of_xla_details(std::string_view key);

/// For a record of CUPTI's overhead, such as "Command Buffer Full".
CallKind overhead_kind(std::string_view name);

/// For the name of a sync call: whether it waits for all streams.
bool waits_for_device(std::string_view call);

/// For formats that put PyTorch's operators and the user's ranges in one category.
RangeKind pytorch_range_kind(std::string_view name);

}  // namespace gpuwhy::recording
