#pragma once

#include <string_view>

#include "model/events.hpp"

/// What profilers only say through the names of their events.
namespace gpuwhy::recording {

/// From "Memcpy HtoD (Pageable -> Device)" or "MemcpyH2D".
CopyDirection copy_direction(std::string_view name);

/// For a record of CUPTI's overhead, such as "Command Buffer Full".
CallKind overhead_kind(std::string_view name);

/// For formats that put PyTorch's operators and the user's ranges in one category.
RangeKind pytorch_range_kind(std::string_view name);

}  // namespace gpuwhy::recording
