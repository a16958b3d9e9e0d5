#include "render/perfetto/trace.hpp"

#include <fmt/format.h>

#include "render/perfetto/counters.hpp"
#include "render/perfetto/slices.hpp"

namespace gpuwhy::perfetto {

std::string gpu_label(const Catalog& catalog, GpuId gpu) {
  return fmt::format("GPU {}", catalog.gpus[gpu].index.value_or(gpu));
}

std::vector<TrackId> Trace::add_processes(const Catalog& catalog, const std::string& label) {
  // Beyond Linux's pids, so that no stand-in passes for a real one.
  constexpr std::int32_t first_spare_pid = 10'000'000;
  std::vector<TrackId> tracks;
  for (const ProcessInfo& process : catalog.processes) {
    std::string name = process.name.empty() ? "process" : process.name;
    if (!label.empty()) name += " · " + label;
    if (process.rank && (label.empty() || process.rank != catalog.run.rank))
      name += fmt::format(" · rank {}", *process.rank);
    // Perfetto merges processes with one pid, which ranks in containers often have.
    auto pid = static_cast<std::int32_t>(process.pid);
    if (process.pid <= 0 || process.pid >= first_spare_pid || pids_.contains(pid)) {
      name += fmt::format(" · pid {}", process.pid);
      pid = first_spare_pid + static_cast<std::int32_t>(pids_.size());
    }
    pids_.insert(pid);
    tracks.push_back(writer_.add_process(pid, name));
  }
  return tracks;
}

void Trace::add(const EventSource& source, std::vector<Untraced> untraced, const TimeRange& range,
                const std::string& label) {
  const Catalog& catalog = source.catalog();
  const std::string suffix = label.empty() ? "" : " · " + label;
  std::vector<Note> notes = catalog.notes;
  if (catalog.is_being_written) {
    notes.push_back({"still-running", "The job is still running; this is its recording so far."});
  } else if (!catalog.complete) {
    notes.push_back({"incomplete", "The file is cut or damaged; this is what it holds."});
  }
  const TrackId note_track = notes.empty() ? 0 : writer_.add_track(0, "Notes" + suffix);
  for (const Note& note : notes) writer_.instant(note_track, range.in_trace(range.from), note.text);

  const std::vector<TrackId> processes = add_processes(catalog, label);
  const std::uint64_t readings = write_counters(writer_, source, range, processes, suffix);
  const std::uint64_t slices =
      write_slices(writer_, source, std::move(untraced), range, processes, arrows_);
  is_empty_ &= readings + slices == 0;
}

}  // namespace gpuwhy::perfetto
