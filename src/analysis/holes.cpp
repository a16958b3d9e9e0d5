#include "analysis/holes.hpp"

namespace gpuwhy {

TraceHoles read_holes(const EventSource& source) {
  const Catalog& catalog = source.catalog();
  TraceHoles holes{std::vector<std::vector<Interval>>(catalog.processes.size())};
  holes.pauses.resize(catalog.processes.size());
  for (Cursor rows{source.rows<Hole>()}; const Hole* hole = rows.next();) {
    if (hole->is_pause()) {
      add_pause(holes.pauses[hole->process], *hole);
    } else {
      holes.by_process[hole->process].push_back({hole->start, hole->end});
    }
    holes.lost_records += hole->lost_records;
  }
  std::vector<Interval> stopped;
  for (Cursor rows{source.rows<Suspension>()}; const Suspension* row = rows.next();) {
    stopped.push_back({row->start, row->end});
  }
  holes.suspensions = IntervalSet{std::move(stopped)};
  return holes;
}

void TraceHoles::add_cut_ends(const Catalog& catalog, Nanos last_op_end) {
  const Nanos run_end = catalog.end ? catalog.end->wall : last_op_end;
  for (std::size_t id = 0; id < catalog.processes.size(); ++id) {
    const ProcessInfo& process = catalog.processes[id];
    if (!process.whole_until) continue;
    by_process[id].push_back({*process.whole_until, process.ended.value_or(run_end)});
  }
}

std::vector<Interval> TraceHoles::of(Lane lane) const {
  std::vector<Interval> all = by_process[lane.first];
  if (const auto placed = windows.find(lane); placed != windows.end()) {
    for (const UntracedStretch& stretch : placed->second.between) all.push_back(stretch.time);
  }
  return all;
}

std::vector<Interval> TraceHoles::hiding_work_of(Lane lane) const {
  std::vector<Interval> all = by_process[lane.first];
  const auto placed = windows.find(lane);
  if (placed == windows.end()) return all;
  for (const UntracedStretch& stretch : placed->second.between) {
    const Interval quiet =
        stretch.quiet.length() > 0 ? stretch.quiet : Interval{stretch.time.end, stretch.time.end};
    all.push_back({stretch.time.start, quiet.start});
    if (quiet.end < stretch.time.end) all.push_back({quiet.end, stretch.time.end});
  }
  return all;
}

}  // namespace gpuwhy
