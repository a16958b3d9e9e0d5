#include "cli/run_command.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "cli/choices.hpp"
#include "cli/hang_notice.hpp"
#include "cli/job_endpoint.hpp"
#include "cli/metrics_flags.hpp"
#include "cli/number_flag.hpp"
#include "cli/output.hpp"
#include "cli/report_output.hpp"
#include "cli/reporting.hpp"
#include "cli/terminal.hpp"
#include "run/recorded_run.hpp"
#include "run/recording_file.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// Less would not hold a few chunks of a busy job.
constexpr std::uint64_t least_max_size = 1 << 20;

struct RunArguments {
  RunOptions run;
  OutputOptions report{.offered = report_formats()};
  std::string trace = "auto";
  std::optional<double> hang_after_s;
  std::string on_hang = "report";
  EndpointOptions endpoint;
  bool serves = false;
};

void check_report_file(const OutputOptions& report, const std::string& recording) {
  // Neither file need exist yet.
  const auto place = [](const std::string& path) {
    std::error_code unknown;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, unknown), unknown);
  };
  if (!recording.empty() && place(report.path) == place(recording)) {
    throw InputError{fmt::format("--report and -o both name {}.", recording)};
  }
  check_writable(report, {recording});
}

/// The job's inputs are unknown, but those that its command names are surely not meant to go.
void check_spares_command(const std::string& output, const std::vector<std::string>& command) {
  if (std::error_code absent; !std::filesystem::is_regular_file(output, absent)) return;
  for (const std::string& word : command) {
    if (same_file(word, output) || same_file(word.substr(word.find('=') + 1), output)) {
      throw InputError{fmt::format("cannot write {}: the job's command names it too.", output)};
    }
  }
}

void check_recording_name(const std::string& recording) {
  for (const FormatName& format : format_names) {
    if (!lower_case(recording).ends_with(format.extension)) continue;
    throw InputError{
        fmt::format("-o names the recording, which is no {0} file. For a report, use --report {1}.",
                    format.extension, shell_word(recording))};
  }
}

void report_after_job(const RunResult& result, const OutputOptions& report) {
  if (result.failure) {
    print_message(fmt::format("{} is incomplete: {}", result.recording, *result.failure));
  }
  if (!result.readable_at) {
    return print_message(fmt::format(
        "cannot report on the job: {} is not a file that can be read back.", result.recording));
  }
  if (*result.readable_at != result.recording) {
    print_message(fmt::format("the job moved or removed {}.", result.recording));
  }
  try {
    report_on_run(*result.readable_at,
                  result.quick_copy ? result.quick_copy->path() : *result.readable_at, report);
  } catch (const std::exception& error) {
    print_message(fmt::format("cannot report on the job: {}", error.what()));
  }
}

std::string if_interrupted(const RunResult& result) {
  if (!result.readable_at) return "interrupted after the job had ended.";
  return fmt::format("interrupted while reporting. Saved {}\nReport: gpuwhy report {}",
                     printable(*result.readable_at), shell_word(printable(*result.readable_at)));
}

/// Standard error too may be a pipe that nobody reads.
void say_without_waiting(const std::string& message) {
  constexpr int timeout_ms = 200;
  if (pollfd writable{STDERR_FILENO, POLLOUT, 0}; ::poll(&writable, 1, timeout_ms) != 1) return;
  // After ^C, or the line of progress.
  if (::isatty(STDERR_FILENO) != 0) write_all(STDERR_FILENO, "\n");
  print_message(message);
}

RunResult record_and_serve(RunArguments& arguments, Supervisor& supervisor) {
  std::optional<JobEndpoint> endpoint;
  if (arguments.serves) {
    MetricsOptions& metrics = arguments.endpoint.metrics = arguments.run.metrics;
    // No scraper comes as often as a recording samples.
    metrics.metrics_interval_ms = std::max<std::uint64_t>(metrics.metrics_interval_ms, 1000);
    endpoint.emplace(arguments.endpoint);
    arguments.run.on_start = [&](const SnapshotSource& source) { endpoint->start(source); };
  }
  return record_run(arguments.run, supervisor);
}

void set_hang_options(RunArguments& arguments) {
  RunOptions& run = arguments.run;
  if (const std::optional<double> seconds = arguments.hang_after_s) {
    if (!(*seconds >= 3 && *seconds <= 1e7)) {
      throw InputError{
          fmt::format("--hang-after is {}, but must be from 3 to 10,000,000 seconds.", *seconds)};
    }
    run.hang_after = static_cast<Nanos>(*seconds * second);
  }
  run.ends_hang = arguments.on_hang == "exit";
  if (run.trace == TraceMode::off && (run.ends_hang || run.hang_after)) {
    throw InputError{"hangs cannot be seen with --trace off, which counts no launches."};
  }
  run.on_silence = [ends = run.ends_hang](const std::string& recording) {
    const std::optional<std::string> notice = hang_notice(recording, ends);
    if (notice) say_without_waiting(*notice);
    return notice.has_value();
  };
}

int run_and_report(RunArguments arguments) {
  RunOptions& run = arguments.run;
  if (run.command.empty()) throw InputError{"name a command, as in `gpuwhy run python train.py`."};
  if (run.recording == "-" || arguments.report.path == "-") {
    throw InputError{"-o and --report each need a file: standard output is the job's."};
  }
  if (!(run.overhead_percent >= 0.01 && run.overhead_percent <= 100)) {
    throw InputError{fmt::format("--overhead is {}, but must be from 0.01 to 100 percent.",
                                 run.overhead_percent)};
  }
  if (arguments.trace == "full") run.trace = TraceMode::full;
  if (arguments.trace == "off") run.trace = TraceMode::off;
  set_hang_options(arguments);
  run.recording = expand_file_pattern(run.recording);
  arguments.report.path = expand_file_pattern(arguments.report.path);
  if (!arguments.report.path.empty()) check_report_file(arguments.report, run.recording);
  check_recording_name(run.recording);
  check_spares_command(run.recording, run.command);
  check_spares_command(arguments.report.path, run.command);

  Supervisor supervisor{say_without_waiting};
  RunResult result;
  try {
    result = record_and_serve(arguments, supervisor);
  } catch (const StartError& error) {
    print_message(error.what());
    return error.status();
  }
  supervisor.begin_report(if_interrupted(result));
  report_after_job(result, arguments.report);
  // A shell stops a loop after Ctrl-C only if the command itself died of it.
  if (result.status.signal) die_by(*result.status.signal);
  return result.status.exit_code;
}

}  // namespace

Command add_run_command(CLI::App& app, std::span<char*> arguments) {
  const auto given = std::make_shared<RunArguments>();
  CLI::App* parser = app.add_subcommand("run", "Run a job, record it and report on it");
  parser->positionals_at_end();
  parser
      ->add_option("-o,--output", given->run.recording,
                   "The recording; %r is the rank, %h the host and %p the process id")
      ->type_name("FILE");
  parser
      ->add_option("--report", given->report.path,
                   "Also write the report to this file, in the format of its extension")
      ->type_name("FILE");
  const auto set_max_size = [&run = given->run](const std::string& text) {
    run.max_bytes = parse_size("--max-size", text, least_max_size);
  };
  parser
      ->add_option_function<std::string>(
          "--max-size", set_max_size,
          "Keep the recording within this, such as 500M, by thinning old detail")
      ->type_name("SIZE");
  const std::vector<std::string> modes{"auto", "full", "off"};
  CLI::Option* trace =
      parser
          ->add_option("--trace", given->trace,
                       "auto keeps to --overhead; off records device counters only")
          ->transform(CLI::IsMember(modes, CLI::ignore_case))
          ->type_name("MODE")
          ->capture_default_str();
  set_choices(*trace, modes);
  const CLI::Option* overhead = parser
                                    ->add_option("--overhead", given->run.overhead_percent,
                                                 "How much --trace auto may slow the job")
                                    ->type_name("PERCENT")
                                    ->capture_default_str();
  parser->add_flag_callback(
      "--no-detach", [&run = given->run] { run.detaches = false; },
      "Keep CUPTI in the job between trace windows, and do not patch the driver");
  parser
      ->add_option("--cupti", given->run.cupti,
                   "The libcupti.so for a job that loads none, or several")
      ->type_name("FILE");
  parser
      ->add_option("--hang-after", given->hang_after_s,
                   "Seconds without a launch that may be a hang; by default 30, or ten times the "
                   "longest pause so far")
      ->type_name("S");
  const std::vector<std::string> actions{"report", "exit"};
  set_choices(*parser->add_option("--on-hang", given->on_hang, "exit also ends a job that hangs")
                   ->transform(CLI::IsMember(actions, CLI::ignore_case))
                   ->type_name("ACTION")
                   ->capture_default_str(),
              actions);
  add_step_flags(*parser, given->run.steps);
  add_metrics_flags(*parser, given->run.metrics);
  CLI::Option* port = add_endpoint_flags(*parser, given->endpoint);
  parser->get_option("--metrics-address")->needs(port);
  const CLI::Option* words = parser->add_option("command", given->run.command, "The job");

  const auto execute = [given, overhead, parser, port, words, arguments] {
    given->serves = port->count() > 0;
    // CLI11 would split an argument such as [1,2] into two.
    const auto& order = parser->parse_order();
    const auto job = arguments.last(std::count(order.begin(), order.end(), words));
    given->run.command.assign(job.begin(), job.end());
    if (overhead->count() > 0 && given->trace != "auto") {
      throw InputError{fmt::format("--overhead has no meaning with --trace {}.", given->trace)};
    }
    return run_and_report(*given);
  };
  return {parser, execute, exit_status::run_failed};
}

}  // namespace gpuwhy
