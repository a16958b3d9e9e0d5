#pragma once

#include <memory>

#include "model/event_source.hpp"
#include "recording/import/input.hpp"

namespace gpuwhy::recording {

/// Reads a trace of PyTorch's or JAX's profiler. Throws InputError, which does not name the file.
std::unique_ptr<EventSource> import_json_trace(Input& input);

}  // namespace gpuwhy::recording
