#pragma once

#include <functional>
#include <string_view>

#include "recording/import/json_events.hpp"

/// The `.xplane.pb` of JAX and TensorFlow: an XSpace message, of which XLA makes its JSON trace.
namespace gpuwhy::recording {

/// Whether a file that starts with `head` has a plane with one of XLA's names.
bool is_xspace(std::string_view head);

/// Gives `take` the events that XLA would write to its JSON. Throws InputError for a cut or
/// damaged file.
JsonHeader read_xspace_events(Input& input, const std::function<void(const JsonEvent&)>& take);

}  // namespace gpuwhy::recording
