#pragma once

#include <memory>
#include <string>

#include "model/event_source.hpp"

namespace gpuwhy::recording {

/// Reads the SQLite export of Nsight Systems. Throws InputError, which does not name the file.
std::unique_ptr<EventSource> import_nsight_export(const std::string& path);

}  // namespace gpuwhy::recording
