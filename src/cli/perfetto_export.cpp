#include "cli/perfetto_export.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "analysis/segment/without_marks.hpp"
#include "cli/job_files.hpp"
#include "cli/progress.hpp"
#include "cli/terminal.hpp"
#include "cli/untraced_time.hpp"
#include "gpuwhy/error.hpp"
#include "recording/open.hpp"
#include "render/perfetto/trace.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// A browser tab has about 2 GB, and a trace takes up to four times its size there.
constexpr std::uint64_t most_bytes_for_a_browser = 500'000'000;

struct TraceFile {
  std::string path;
  Nanos started_unix_ns = 0;
  Nanos delay = 0;                      ///< Of its start, after that of the job's first file.
  std::unique_ptr<EventSource> events;  ///< Kept only where the file cannot be read twice.
};

std::vector<TraceFile> readable_files(JobFiles& job) {
  std::vector<TraceFile> files;
  for (std::size_t part = 0; part < job.parts(); ++part) {
    Opened opened = job.open(part);
    if (!opened.events && !opened.stored) continue;
    TraceFile& file = files.emplace_back(TraceFile{job.path(part)});
    if (!opened.events) continue;
    file.started_unix_ns = opened.events->catalog().run.started_unix_ns.value_or(0);
    std::error_code unknown;
    if (!std::filesystem::is_regular_file(file.path, unknown))
      file.events = std::move(opened.events);
  }
  return files;
}

/// Sets the delays by the hosts' clocks. False where a file does not say when it started.
bool align_files(std::vector<TraceFile>& files) {
  std::vector<Nanos> starts;
  for (const TraceFile& file : files) {
    if (file.started_unix_ns <= 0) return false;
    starts.push_back(file.started_unix_ns);
  }
  const auto [first, last] = std::minmax_element(starts.begin(), starts.end());
  if (*last - *first > max_time) return false;
  for (std::size_t i = 0; i < files.size(); ++i) files[i].delay = starts[i] - *first;
  return true;
}

std::string label_of_file(const TraceFile& file, const RunInfo& run) {
  return run.rank ? fmt::format("rank {}", *run.rank)
                  : std::filesystem::path{file.path}.filename().string();
}

std::uint64_t write_trace(std::vector<TraceFile>& files, std::optional<Interval> range,
                          const ByteSink& sink, ProgressLine& line) {
  const Interval time = range.value_or(Interval{0, max_time});
  std::uint64_t written = 0;
  perfetto::Trace trace{[&](std::string_view bytes) {
    sink(bytes);
    line.set("perfetto", "writing, " + format_bytes(written += bytes.size()));
  }};
  for (TraceFile& file : files) {
    const std::unique_ptr<EventSource> events =
        file.events ? std::move(file.events) : open_events(file.path);
    trace.add(WithoutStepMarks{*events}, untraced_time(*events),
              {time.start - file.delay, time.end - file.delay, file.delay},
              files.size() > 1 ? label_of_file(file, events->catalog().run) : "");
  }
  if (trace.is_empty() && range) {
    throw InputError{
        "nothing was recorded in that range. --from and --to are seconds since the start of the "
        "run."};
  }
  return trace.finish();
}

}  // namespace

void export_perfetto(const std::vector<std::string>& files, std::optional<Interval> range,
                     const OutputOptions& output) {
  JobFiles job{files};
  std::vector<Note> passed_over;
  bool is_aligned = true;
  std::uint64_t size = 0;
  {
    ProgressLine line;
    line.set("perfetto", "reading");
    std::vector<TraceFile> inputs;
    if (files.size() == 1) {
      inputs.push_back({files[0]});
    } else {
      inputs = readable_files(job);
      passed_over = job.notes();
    }
    if (inputs.size() > 1) is_aligned = align_files(inputs);
    deliver_stream(output,
                   [&](const ByteSink& sink) { size = write_trace(inputs, range, sink, line); });
  }
  for (const Note& note : passed_over) print_message(note.text);
  if (!is_aligned) print_message("the files have no clock in common, so each starts at time 0.");
  if (size > most_bytes_for_a_browser) {
    print_message(
        fmt::format("the trace has {}, which may be too much for a browser.\nExport a part with "
                    "`gpuwhy report --from SECONDS --to SECONDS`.",
                    format_bytes(size)));
  }
}

}  // namespace gpuwhy
