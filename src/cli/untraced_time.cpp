#include "cli/untraced_time.hpp"

#include "analysis/segment/survey.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view missing_records = "Untraced: records are missing";

std::string_view reason_for_pause(bool was_profiled) {
  return was_profiled ? "Untraced: another profiler ran" : "Untraced: between windows";
}

}  // namespace

std::vector<perfetto::Untraced> untraced_time(const EventSource& source) {
  const Survey survey = survey_file(source, {});
  const TraceHoles& holes = survey.holes;
  std::vector<perfetto::Untraced> all;
  const auto add = [&all](Interval time, ProcessId process, std::optional<GpuId> gpu,
                          std::string_view reason, std::optional<std::uint64_t> launches = {}) {
    if (time.length() > 0) all.push_back({time.start, time.end, process, gpu, reason, launches});
  };
  for (std::size_t process = 0; process < holes.by_process.size(); ++process) {
    for (const Interval hole : holes.by_process[process]) add(hole, process, {}, missing_records);
    for (const Pause& pause : holes.pauses[process]) {
      add(pause.time, process, {}, reason_for_pause(pause.was_profiled), pause.launches);
    }
  }
  for (const auto& [lane, unused] : survey.lanes) {
    const auto [process, gpu] = lane;
    for (const Interval hole : holes.by_process[process]) add(hole, process, gpu, missing_records);
  }
  for (const auto& [lane, windows] : holes.windows) {
    for (const UntracedStretch& stretch : windows.between) {
      add(stretch.time, lane.first, lane.second, reason_for_pause(stretch.was_profiled),
          stretch.launches);
    }
  }
  return all;
}

}  // namespace gpuwhy
