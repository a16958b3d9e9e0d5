// Writes a long recording by repeating the steps of a real one, for bench/report.py.
// Usage: report_recording SOURCE OPERATIONS OUTPUT
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "analysis/intervals.hpp"
#include "analysis/steps/step_starts.hpp"
#include "recording/columns.hpp"
#include "recording/open.hpp"
#include "recording/writer.hpp"

namespace gpuwhy {
namespace {

/// The whole steps of the busiest lane, without the first fifth, which may be warm-up.
Interval steady_steps(const EventSource& source) {
  LaneSurvey busiest;
  for (const auto& lane : survey_lanes(source, source.catalog().run.steps).lanes) {
    if (lane.second.work_ns > busiest.work_ns) busiest = lane.second;
  }
  const std::vector<Nanos>& starts = busiest.steps.times;
  if (starts.size() < 5) throw std::runtime_error{"the source has fewer than five steps"};
  return {starts[starts.size() / 5], starts.back()};
}

template <class Row>
std::vector<Row> rows_within(Rows<Row> table, Interval time) {
  std::vector<Row> rows;
  for (Cursor cursor{std::move(table)}; const Row* row = cursor.next();) {
    if (time.contains(row->start)) rows.push_back(*row);
  }
  return rows;
}

/// The rows that start within some time.
struct Stretch {
  Stretch(const EventSource& source, Interval time)
      : ops{rows_within(source.ops(), time)},
        calls{rows_within(source.calls(), time)},
        ranges{rows_within(source.ranges(), time)},
        samples{rows_within(source.stack_samples(), time)},
        memory{rows_within(source.memory_events(), time)},
        gpu_readings{rows_within(source.gpu_readings(), time)},
        host_readings{rows_within(source.host_readings(), time)} {}

  template <class Visit>
  void visit(Visit each) {
    std::apply([&](auto&... tables) { (each(tables), ...); },
               std::tie(ops, calls, ranges, samples, memory, gpu_readings, host_readings));
  }

  void write(RecordingWriter& writer) {
    visit([&]<class Row>(const std::vector<Row>& rows) { writer.append<Row>(rows); });
    writer.flush();
  }

  void shift(Nanos time, Correlation calls_made) {
    visit([&]<class Row>(std::vector<Row>& rows) {
      for (Row& row : rows) {
        row.start += time;
        if constexpr (recording::HasEnd<Row>) row.end += time;
        if constexpr (recording::HasCorrelation<Row>) {
          if (row.correlation != 0) row.correlation += calls_made;
        }
      }
    });
  }

  std::vector<GpuOp> ops;
  std::vector<HostCall> calls;
  std::vector<Range> ranges;
  std::vector<StackSample> samples;
  std::vector<MemoryEvent> memory;
  std::vector<GpuReading> gpu_readings;
  std::vector<HostReading> host_readings;
};

/// A new writer gives the same ids to the same items in the same order.
void copy_catalog(const Catalog& catalog, RecordingWriter& writer) {
  for (const std::string& name : catalog.names) writer.intern(name);
  for (const StackFrame& frame : catalog.stacks) writer.intern(frame);
  for (const GpuDescription& gpu : catalog.gpus) writer.describe_gpu(gpu);
  for (ProcessInfo process : catalog.processes) {
    process.ended.reset();
    writer.add_process(process);
  }
}

void repeat_steps(const EventSource& source, std::uint64_t operations, const char* path) {
  const Interval steps = steady_steps(source);
  Stretch before{source, {-EventSource::max_time, steps.start}};
  Stretch steady{source, steps};
  const Correlation calls_made = Stretch{source, {steps.end, steps.end + 1}}.ops.at(0).correlation -
                                 steady.ops.at(0).correlation;

  RecordingWriter writer{FileDescriptor{::open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644)},
                         source.catalog().run};
  copy_catalog(source.catalog(), writer);
  before.write(writer);
  Nanos end = steps.start;
  for (std::uint64_t done = before.ops.size(); done < operations; done += steady.ops.size()) {
    steady.write(writer);
    steady.shift(steps.length(), calls_made);
    end += steps.length();
  }
  writer.finish({.wall = end});
  if (const auto failure = writer.failure()) throw std::runtime_error{*failure};
}

}  // namespace
}  // namespace gpuwhy

int main(int count, char** arguments) try {
  if (count != 4) throw std::runtime_error{"usage: report_recording SOURCE OPERATIONS OUTPUT"};
  gpuwhy::repeat_steps(*gpuwhy::open_events(arguments[1]), std::stoull(arguments[2]), arguments[3]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "report_recording: %s\n", error.what());
  return 2;
}
