#pragma once

#include <memory>
#include <optional>
#include <string>

#include "model/event_source.hpp"
#include "recording/read_progress.hpp"
#include "support/file_descriptor.hpp"

namespace gpuwhy::recording {

/// Indexes the recording in a regular file. `name` is for the errors that its streams throw, which
/// only happens if the file changes meanwhile or holds nonsense under a correct checksum.
std::unique_ptr<EventSource> read_recording(FileDescriptor file, std::string name,
                                            ReadProgress progress = {},
                                            RowCheck check = RowCheck::at_opening);

/// The first `bytes` of a recording that is being written. Throws InputError if they are damaged.
std::unique_ptr<EventSource> read_recording_start(FileDescriptor file, std::uint64_t bytes,
                                                  ReadProgress progress);

/// What the recording in a regular file begins with. Nothing if that cannot be read.
std::optional<RunInfo> read_run_info(const std::string& path);

}  // namespace gpuwhy::recording
