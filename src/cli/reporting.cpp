#include "cli/reporting.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "analysis/analysis.hpp"
#include "cli/terminal.hpp"
#include "gpuwhy/error.hpp"
#include "recording/open.hpp"
#include "render/report_json.hpp"
#include "render/report_text.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

std::vector<std::string> traces_in(const std::string& folder) {
  std::vector<std::string> recordings;
  std::vector<std::string> traces;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator{folder, error}) {
    const std::string extension = lower_case(entry.path().extension().string());
    if (entry.is_directory() || entry.path().filename().string().starts_with('.')) continue;
    if (extension == ".gpuwhy") recordings.push_back(entry.path());
    for (const char* known : {".json", ".gz", ".zst", ".sqlite"}) {
      if (extension == known) traces.push_back(entry.path());
    }
  }
  if (error) throw InputError{fmt::format("cannot read {}: {}", folder, error.message())};
  // JSON files beside recordings are their reports.
  std::vector<std::string>& files = recordings.empty() ? traces : recordings;
  if (files.empty()) {
    throw InputError{folder + " holds no .gpuwhy, .json, .gz, .zst or .sqlite file."};
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::string state_at(const ReadPosition& position) {
  std::string work =
      position.pass == 0 ? "reading" : fmt::format("analysing, pass {}", position.pass);
  if (position.bytes == 0) return work;
  if (position.total_bytes == 0) return fmt::format("{}, {}", work, format_bytes(position.bytes));
  return fmt::format("{}, {}%", work,
                     std::min<std::uint64_t>(100, 100 * position.bytes / position.total_bytes));
}

void add_file(const std::string& file, const std::string& subject, Analysis& analysis,
              ProgressLine& line) {
  const ReadProgress show = [&](const ReadPosition& position) {
    line.set(subject, state_at(position));
  };
  show({});
  const std::unique_ptr<EventSource> events = open_events(file, line.is_wanted() ? show : nullptr);
  line.set(subject, "analysing");
  analysis.add(*events);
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
  CLI::Option* items = app.add_option_function<double>("--items-per-step", set_items,
                                                       "Give throughput in items, N for each step")
                           ->type_name("N");
  app.add_option("--item-name", steps.item_name, "What the items are, such as tokens")
      ->type_name("NAME")
      ->needs(items);
}

std::vector<std::string> input_files(const std::vector<std::string>& arguments) {
  std::vector<std::string> files;
  for (const std::string& argument : arguments) {
    std::error_code absent;
    const bool is_folder = std::filesystem::is_directory(argument, absent);
    for (const std::string& file : is_folder ? traces_in(argument) : std::vector{argument}) {
      for (const std::string& earlier : files) {
        if (same_file(earlier, file)) throw InputError{file + " is named twice."};
      }
      files.push_back(file);
    }
  }
  return files;
}

Report analyse_files(const std::vector<std::string>& files, const StepOptions& steps,
                     ProgressLine& line) {
  Analysis analysis{steps};
  for (std::size_t done = 0; done < files.size(); ++done) {
    const std::string& file = files[done];
    std::string subject =
        file == "-" ? "standard input" : std::filesystem::path{file}.filename().string();
    if (files.size() > 1) subject = fmt::format("[{}/{}] {}", done + 1, files.size(), subject);
    add_file(file, subject, analysis, line);
  }
  return analysis.report();
}

Report analyse_files(const std::vector<std::string>& files, const StepOptions& steps) {
  ProgressLine line;
  return analyse_files(files, steps, line);
}

void write_report(const Report& report, const OutputOptions& output) {
  switch (format_of(output)) {
    case Format::json:
      return deliver(output, report_json(report));
    default:
      return deliver(output, report_text(report, style_of(output)));
  }
}

void report_on_run(const std::string& recording, const OutputOptions& report_file) {
  const Report report = analyse_files({recording}, {});
  write_all(STDERR_FILENO,
            fmt::format("\n{}Saved {}\n", report_text(report, style_of(STDERR_FILENO)),
                        printable(recording)));
  if (!report_file.path.empty()) write_report(report, report_file);
}

}  // namespace gpuwhy
