#pragma once

#include <cstdint>

#include "model/memory_source.hpp"

namespace gpuwhy::recording {

struct DroppedEvents {
  std::uint64_t ops = 0;
  std::uint64_t on_host = 0;
};

/// Drops the rows whose times were never filled in, run backwards, or lie far from the rest of the
/// trace or from their launch. The times that remain can be subtracted without overflow.
DroppedEvents drop_impossible_times(EventTables& tables);

/// Calls `visit` with each table that importers fill.
template <class Visit>
void visit_imported_tables(EventTables& tables, Visit visit) {
  visit(tables.rows<GpuOp>());
  visit(tables.rows<HostCall>());
  visit(tables.rows<Range>());
  visit(tables.rows<StackSample>());
  visit(tables.rows<MemoryEvent>());
  visit(tables.rows<Dependency>());
  visit(tables.rows<CollectiveCall>());
}

}  // namespace gpuwhy::recording
