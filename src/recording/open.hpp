#pragma once

#include <memory>
#include <string>

#include "model/event_source.hpp"
#include "recording/read_progress.hpp"

namespace gpuwhy {

/// Opens a recording or a trace, plain or compressed, telling them apart by content. The path `-`
/// is standard input. Throws InputError with the file's name and the cause.
std::unique_ptr<EventSource> open_events(const std::string& path,
                                         const ReadProgress& progress = {});

}  // namespace gpuwhy
