#pragma once

#include <memory>

#include "model/event_source.hpp"
#include "recording/import/input.hpp"

namespace gpuwhy::recording {

/// Reads a trace of PyTorch, JAX or TensorFlow. Throws InputError, which does not name the file.
std::unique_ptr<EventSource> import_json_trace(Input& input);

/// The same for the `.xplane.pb` that XLA makes such a trace of.
std::unique_ptr<EventSource> import_xspace(Input& input);

}  // namespace gpuwhy::recording
