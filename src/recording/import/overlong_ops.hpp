#pragma once

#include <cstdint>

#include "model/memory_source.hpp"

namespace gpuwhy::recording {

/// Shortens the operations whose end the rest of the trace rules out, and counts them. Each gets
/// the median duration of its other runs, but ends by the time when it is known to have ended.
/// The rows must be in order of time.
std::uint64_t shorten_overlong_ops(EventTables& tables, bool has_streams);

}  // namespace gpuwhy::recording
