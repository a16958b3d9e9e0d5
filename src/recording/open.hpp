#pragma once

#include <memory>
#include <optional>
#include <string>

#include "model/event_source.hpp"
#include "recording/read_progress.hpp"
#include "recording/testlog/testlog.hpp"

namespace gpuwhy {

/// Opens a recording or a trace, plain or compressed, telling them apart by content. The path `-`
/// is standard input. Throws InputError with the file's name and the cause.
std::unique_ptr<EventSource> open_events(const std::string& path,
                                         const ReadProgress& progress = {});

/// One of the two.
struct Opened {
  std::unique_ptr<EventSource> events;
  std::optional<testlog::StoredReport> stored;
};

/// As `open_events`, but a testlog is no error: it gives its report.
Opened open_input(const std::string& path, const ReadProgress& progress = {},
                  RowCheck check = RowCheck::at_opening);

}  // namespace gpuwhy
