#pragma once

#include <tuple>

#include "model/allocator_state.hpp"
#include "model/checked_upload.hpp"
#include "model/collective_call.hpp"
#include "model/dependencies.hpp"
#include "model/events.hpp"
#include "model/failed_call.hpp"
#include "model/held_tensors.hpp"
#include "model/host_kill.hpp"
#include "model/job_setting.hpp"
#include "model/logged_step.hpp"
#include "model/readings.hpp"
#include "model/settings.hpp"
#include "model/silence.hpp"
#include "model/suspension.hpp"
#include "model/worker_sample.hpp"

// A table is a row type in the list below. The type has a `start`, and declares:
// - `table`, its number in recordings;
// - `columns`, which numbers its members other than `start`, `end` and `correlation`, from 8. A
//   column that a file lacks reads as zero. Never reuse a number of either kind;
// - if it has enumerations, `make_known`, which gives a later release's enumerators a neutral
//   meaning, or returns false for a row that is better left out.
namespace gpuwhy {

/// One `Of<Row>` for each table. Holes come first, so that a file that is written in this order and
/// then cut does not have the rows around a hole without it.
template <template <class> class Of>
using ByTable =
    std::tuple<Of<Hole>, Of<GpuOp>, Of<HostCall>, Of<Range>, Of<StackSample>, Of<MemoryEvent>,
               Of<GpuReading>, Of<HostReading>, Of<L2Call>, Of<ViewCall>, Of<Dependency>,
               Of<CheckedUpload>, Of<Suspension>, Of<WorkerSample>, Of<JobSetting>, Of<Silence>,
               Of<Crash>, Of<CollectiveCall>, Of<FailedCall>, Of<LoggedLaunch>, Of<HeldTensors>,
               Of<HostKill>, Of<LoggedStep>, Of<AllocatorState>>;

/// Calls `visit.operator()<Row>()` for each table.
template <class Visit>
constexpr void for_each_table(Visit&& visit) {
  [&]<class... Tag>(std::tuple<Tag...>) {
    (visit.template operator()<typename Tag::type>(), ...);
  }(ByTable<std::type_identity>{});
}

/// The same for the table with this number, if there is one.
template <class Visit>
constexpr void with_table(TableNumber number, Visit&& visit) {
  for_each_table([&]<class Row>() {
    if (Row::table == number) visit.template operator()<Row>();
  });
}

template <class Row>
concept HasEnd = requires(Row row) {
  row.end;
};
template <class Row>
concept HasCorrelation = requires(Row row) {
  row.correlation;
};
template <class Row>
concept HasProcess = requires(Row row) {
  row.process;
};
template <class Row>
concept HasGpu = requires(Row row) {
  row.gpu;
};
template <class Row>
concept HasName = requires(Row row) {
  row.name;
};

/// Calls `visit` for each NameId of a row.
template <class Row>
void for_each_name(Row& row, const auto& visit) {
  if constexpr (HasName<Row>) visit(row.name);
  if constexpr (std::is_same_v<Row, Range>) visit(row.inputs);
  if constexpr (std::is_same_v<Row, HostKill>) visit(row.grown_name);
  if constexpr (std::is_same_v<Row, JobSetting>) {
    visit(row.value);
    visit(row.where);
  }
}

template <class Row>
Nanos end_of(const Row& row) {
  if constexpr (HasEnd<Row>) return row.end;
  return row.start;
}

}  // namespace gpuwhy
