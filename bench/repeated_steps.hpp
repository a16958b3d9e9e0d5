#pragma once

#include <stdexcept>

#include "analysis/segment/plan.hpp"
#include "model/memory_source.hpp"
#include "recording/writer.hpp"

// Makes a long job of a real recording, by repeating its steps.
namespace gpuwhy {

/// What can follow itself: a job's timed steps, or its trace windows after the first, each with the
/// pause that follows it.
inline Interval repeatable_time(const EventSource& source) {
  Survey survey = survey_file(source, source.catalog().run.steps);
  const std::vector<Pause> pauses = survey.holes.pauses.at(survey.lanes.begin()->first.first);
  if (pauses.size() > 1)
    return {pauses[0].time.end, pauses[pauses.size() - 2 + (pauses.size() == 2)].time.end};
  const Plans plans = make_plans(source, survey);
  std::vector<Interval> steps;
  for (const Segment& step : plans.gpus.begin()->second.timed_steps()) steps.push_back(step.time);
  if (steps.size() < 5) throw std::runtime_error{"the source has fewer than five steps"};
  return {steps[steps.size() / 5].start, steps.back().end};
}

/// The rows that start within some time.
struct Stretch {
  Stretch(const EventSource& source, Interval time) {
    for_each_table([&]<class Row>() {
      for (Cursor cursor{source.rows<Row>(time)}; const Row* row = cursor.next();) {
        if (time.contains(row->start)) tables.rows<Row>().push_back(*row);
      }
    });
  }

  void write(RecordingWriter& writer) const {
    for_each_table([&]<class Row>() { writer.append<Row>(tables.rows<Row>()); });
    writer.flush();
  }

  /// Only the rows that start in `time`.
  void write(RecordingWriter& writer, Interval time) const {
    for_each_table([&]<class Row>() {
      const std::vector<Row>& rows = tables.rows<Row>();
      const auto from = [&](Nanos start) {
        return std::ranges::lower_bound(rows, start, {}, &Row::start);
      };
      writer.append<Row>({from(time.start), from(time.end)});
    });
  }

  void shift(Nanos time, Correlation calls_made) {
    for_each_table([&]<class Row>() {
      for (Row& row : tables.rows<Row>()) {
        row.start += time;
        if constexpr (HasEnd<Row>) row.end += time;
        if constexpr (HasCorrelation<Row>) {
          if (row.correlation != 0) row.correlation += calls_made;
        }
      }
    });
  }

  const std::vector<GpuOp>& ops() const { return tables.rows<GpuOp>(); }

  EventTables tables;
};

struct RepeatedSteps {
  explicit RepeatedSteps(const EventSource& source)
      : time{repeatable_time(source)},
        before{source, {-max_time, time.start}},
        steady{source, time} {
    const Stretch after{source, {time.end, max_time}};
    const Correlation next =
        after.ops().empty() ? steady.ops().back().correlation + 100 : after.ops()[0].correlation;
    calls_made = next - steady.ops().at(0).correlation;
  }

  void advance() {
    steady.shift(time.length(), calls_made);
    time = {time.end, time.end + time.length()};
  }

  Interval time;  ///< Of `steady`.
  Stretch before;
  Stretch steady;
  Correlation calls_made = 0;
};

}  // namespace gpuwhy
