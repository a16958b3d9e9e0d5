#pragma once

#include <memory>
#include <string>

#include "model/event_source.hpp"
#include "recording/read_progress.hpp"
#include "support/file_descriptor.hpp"

namespace gpuwhy::recording {

/// Indexes the recording in a regular file. `name` is for the errors that its streams throw, which
/// only happens if the file changes meanwhile or holds nonsense under a correct checksum.
std::unique_ptr<EventSource> read_recording(FileDescriptor file, std::string name,
                                            ReadProgress progress = {});

}  // namespace gpuwhy::recording
