#include "cli/reporting.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <atomic>
#include <cmath>
#include <filesystem>

#include "analysis/analysis.hpp"
#include "analysis/skim/rank_sample.hpp"
#include "cli/file_kinds.hpp"
#include "cli/in_order.hpp"
#include "cli/job_files.hpp"
#include "gpuwhy/error.hpp"
#include "monitor/host/cgroup.hpp"
#include "recording/open.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

std::string state_at(const ReadPosition& position) {
  std::string work =
      position.pass == 0 ? "reading" : fmt::format("analysing, pass {}", position.pass);
  if (position.bytes == 0) return work;
  if (position.total_bytes == 0) return fmt::format("{}, {}", work, format_bytes(position.bytes));
  return fmt::format("{}, {}%", work,
                     std::min<std::uint64_t>(100, 100 * position.bytes / position.total_bytes));
}

/// What a file says of steps, where the flags do not say otherwise.
StepOptions overridden(StepOptions own, const StepOptions& flags) {
  if (!flags.range_name.empty()) own.range_name = flags.range_name;
  if (flags.items_per_step) own.items_per_step = flags.items_per_step;
  if (!flags.item_name.empty()) own.item_name = flags.item_name;
  return own;
}

void check_testlog_use(const std::string& file, const testlog::StoredReport& stored,
                       std::size_t files, const StepOptions& steps, bool has_range) {
  if (has_range) {
    throw InputError{fmt::format(
        "{} is a testlog, which holds a report and no events.\nGive --from and --to the recording.",
        file)};
  }
  if (files > 1) {
    throw InputError{fmt::format(
        "{} is a testlog, which holds a whole job's report and cannot be merged with other files.",
        file)};
  }
  if (overridden(stored.steps, steps) != stored.steps) {
    throw InputError{
        fmt::format("{} is a testlog, whose steps are fixed: it was made with other step flags.\n"
                    "Make it again from the recording, with these flags.",
                    file)};
  }
}

struct PreparedFile {
  Opened opened;
  std::function<void()> add;
};

/// An imported trace is held in memory, so those are read one by one.
std::size_t files_at_once(const std::vector<std::string>& files) {
  // Each takes up to about 100 MiB.
  constexpr double most_files = 16;
  if (files.size() < 2 || !std::ranges::all_of(files, has_recording_name)) return 1;
  return std::size_t(std::clamp(usable_cpu_cores().value_or(1) + 1, 2.0, most_files));
}

bool should_skim(const std::vector<std::string>& files, RanksRead ranks) {
  // A choice: up to these, reading all takes seconds, or a sample would save little.
  constexpr std::uintmax_t most_bytes_read_whole = 512 << 20;
  constexpr std::size_t most_files_read_whole = 64;
  if (ranks == RanksRead::all) return false;
  std::uintmax_t bytes = 0;
  for (const std::string& path : files) {
    std::error_code error;
    bytes += std::filesystem::file_size(path, error);
    if (error) return false;  // A pipe cannot be read twice.
  }
  return ranks == RanksRead::sample ||
         (bytes > most_bytes_read_whole && files.size() > most_files_read_whole &&
          std::ranges::all_of(files, has_recording_name));
}

std::string subject_of(const JobFiles& job, std::size_t part) {
  return (job.parts() > 1 ? fmt::format("[{}/{}] ", part + 1, job.parts()) : "") + job.name(part);
}

std::vector<std::optional<Skim>> skim_files(JobFiles& job, std::size_t at_once,
                                            ProgressLine& line) {
  std::vector<std::optional<Skim>> skims;
  const auto skim = [&job](std::size_t part) -> std::optional<Skim> {
    const Opened opened = job.open(part, {}, RowCheck::when_read);
    try {
      if (opened.events) return skim_file(*opened.events);
    } catch (const InputError&) {
      // It is damaged, and reading it in full works around that.
    }
    return std::nullopt;
  };
  use_in_order(job.parts(), at_once, skim, [&](std::size_t part, std::optional<Skim> file) {
    line.set(subject_of(job, part), "skimming");
    skims.push_back(std::move(file));
  });
  return skims;
}

}  // namespace

void add_step_flags(CLI::App& app, StepOptions& steps) {
  app.add_option("--step-range", steps.range_name, "The NVTX range that marks a step")
      ->type_name("NAME");
  const auto set_items = [&steps](double items) {
    if (!std::isfinite(items) || items <= 0) {
      throw CLI::ValidationError{"--items-per-step", "must be a number above 0"};
    }
    steps.items_per_step = items;
  };
  app.add_option_function<double>("--items-per-step", set_items,
                                  "Give throughput in items, N for each step")
      ->type_name("N");
  app.add_option("--item-name", steps.item_name, "What the items are, such as tokens")
      ->type_name("NAME");
}

testlog::StoredReport analyse_files(const std::vector<std::string>& files, const StepOptions& steps,
                                    ProgressLine& line, bool with_timeline,
                                    std::optional<Interval> range, RanksRead ranks) {
  Analysis analysis{steps};
  if (with_timeline) analysis.keep_timeline();
  if (range) analysis.narrow_to(*range);
  JobFiles job{files};
  const std::size_t at_once = files_at_once(files);
  std::vector<std::optional<Skim>> skims(job.parts());
  if (should_skim(files, ranks)) skims = skim_files(job, at_once, line);
  const std::vector<std::size_t> weights = sample_weights(skims);
  std::vector<std::size_t> read_whole;
  for (std::size_t part = 0; part < job.parts(); ++part) {
    if (weights[part] > 0) read_whole.push_back(part);
  }

  std::atomic<std::size_t> done = 0;
  const auto prepare = [&](std::size_t turn) {
    const std::size_t part = read_whole[turn];
    const auto show = [&, turn, part](const std::string& state) {
      if (turn == done) line.set(subject_of(job, part), state);
    };
    const ReadProgress progress = [show](const ReadPosition& at) { show(state_at(at)); };
    show("reading");
    PreparedFile file{job.open(part, line.is_wanted() ? progress : nullptr)};
    show("analysing");
    if (file.opened.events)
      file.add = analysis.prepare(*file.opened.events, job.name(part), weights[part]);
    return file;
  };
  std::optional<testlog::StoredReport> stored;
  testlog::StoredReport result;
  bool is_first = true;
  const auto add = [&](std::size_t turn, PreparedFile file) {
    const std::size_t part = read_whole[turn];
    ++done;
    if (file.opened.stored) {
      check_testlog_use(job.path(part), *file.opened.stored, job.parts(), steps, range.has_value());
      stored = std::move(file.opened.stored);
    } else if (file.opened.events) {
      if (const RunInfo& run = file.opened.events->catalog().run; std::exchange(is_first, false)) {
        result.hostname = run.hostname;
        if (run.started_unix_ns) result.started_unix_s = *run.started_unix_ns / second;
        result.steps = overridden(run.steps, steps);
      }
      file.add();
    }
  };
  if (read_whole.size() > 1) {
    // glibc would raise these as large blocks are freed, and each thread's arena would then keep
    // tens of megabytes.
    ::mallopt(M_MMAP_THRESHOLD, 8 << 20);
    ::mallopt(M_TRIM_THRESHOLD, 4 << 20);
  }
  // A timeline is gathered file by file.
  use_in_order(read_whole.size(), with_timeline ? 1 : at_once, prepare, add);
  if (stored) return std::move(*stored);
  for (std::size_t part = 0; part < job.parts(); ++part) {
    if (const auto& skim = skims[part]; skim && weights[part] == 0)
      analysis.add(*skim, job.name(part));
  }
  const std::vector<Note> passed_over = job.notes();
  result.report = analysis.report();
  for (const Note& note : passed_over) {
    result.report.complete &= !note.limits_comparison;
    result.report.notes.push_back(note);
  }
  return result;
}

testlog::StoredReport analyse_files(const std::vector<std::string>& files, const StepOptions& steps,
                                    bool with_timeline, std::optional<Interval> range,
                                    RanksRead ranks) {
  ProgressLine line;
  return analyse_files(files, steps, line, with_timeline, range, ranks);
}

}  // namespace gpuwhy
