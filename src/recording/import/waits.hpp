#pragma once

#include <optional>
#include <span>

#include "model/memory_source.hpp"

namespace gpuwhy::recording {

/// A dependency as a profiler gives it, with the profiler's own time.
struct Wait : Dependency {
  /// For formats that have no rows for event records, and say with each wait where its event was
  /// recorded: into which stream, and by which call if that is known.
  std::optional<std::uint32_t> record_stream;
  Correlation record_call = 0;
};

/// Fills the table of dependencies, with the times of their calls. The calls must still include
/// those of the kind `other`, and have their names in the catalog.
void add_dependencies(std::span<const Wait> waits, EventTables& tables);

}  // namespace gpuwhy::recording
