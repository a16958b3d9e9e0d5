#include "cli/status_command.hpp"

#include <fmt/format.h>

#include <future>
#include <memory>

#include "analysis/over_time/running_job.hpp"
#include "cli/number_flag.hpp"
#include "cli/report_output.hpp"
#include "cli/reporting.hpp"
#include "cli/terminal.hpp"
#include "gpuwhy/error.hpp"
#include "recording/open.hpp"
#include "recording/reader.hpp"
#include "run/status_socket.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos longest_wait_for_window = 10 * second;
constexpr std::chrono::milliseconds window_poll_period{100};

struct StatusOptions {
  std::optional<std::int64_t> pid;
  bool trace_now = false;
  OutputOptions output{.offered = {Format::text, Format::json, Format::markdown, Format::html}};
};

struct AskedJob {
  RunningJob job;
  std::optional<JobSnapshot> snapshot;  ///< Absent if it does not answer.
  std::string error;
};

/// Several at once, so that those which are stopped cost one timeout.
std::vector<AskedJob> ask_jobs(const std::vector<RunningJob>& jobs) {
  std::vector<std::future<std::optional<JobSnapshot>>> answers;
  answers.reserve(jobs.size());
  for (const RunningJob& job : jobs) {
    answers.push_back(
        std::async(std::launch::async | std::launch::deferred, [&job] { return job.snapshot(); }));
  }
  std::vector<AskedJob> asked;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    try {
      if (auto snapshot = answers[i].get()) asked.push_back({jobs[i], std::move(snapshot)});
    } catch (const InputError& error) {
      asked.push_back({jobs[i], std::nullopt, error.what()});
    }
  }
  return asked;
}

std::string job_list(const std::vector<AskedJob>& jobs, const TextStyle& style) {
  TextPage page{style};
  const auto add_row = [&](const auto& pid, const auto& time, const auto& rank,
                           const auto& command) {
    page.line(fmt::format("{:>8}  {:>10}  {:>4}  {}", pid, time, rank, command));
  };
  add_row("PID", "Running", "Rank", "Command");
  for (const auto& [job, snapshot, error] : jobs) {
    const auto run = snapshot ? recording::read_run_info(snapshot->path()) : std::nullopt;
    if (!run) {
      add_row(job.pid, "n/a", "", "(no answer)");
      continue;
    }
    add_row(job.pid, format_seconds(to_seconds(snapshot->now)),
            run->rank ? std::to_string(*run->rank) : "",
            fmt::to_string(fmt::join(run->command, " ")));
  }
  return page.text();
}

/// Replaces `snapshot` by one with a new trace window, or says why it could not.
void trace_now(const RunningJob& job, JobSnapshot& snapshot) {
  if (open_events(snapshot.path())->catalog().processes.empty())
    return print_message("no trace window can be opened: the job has no traced process.");
  const Nanos asked = snapshot.now;
  for (bool is_first = true; snapshot.now < asked + longest_wait_for_window; is_first = false) {
    if (!is_first) std::this_thread::sleep_for(window_poll_period);
    std::optional<JobSnapshot> next = job.snapshot(is_first);
    if (!next) return print_message("the job has ended meanwhile.");
    snapshot = std::move(*next);
    if (has_window_since(*open_events(snapshot.path()), asked)) return;
  }
  print_message(fmt::format("no trace window was completed in {}: the job launched too little.",
                            format_seconds(to_seconds(longest_wait_for_window))));
}

void report_on_job(const JobSnapshot& snapshot, const OutputOptions& output) {
  testlog::StoredReport run =
      analyse_files({snapshot.path()}, {}, format_of(output) == Format::html);
  const std::vector<Note> lately =
      notes_on_lately(*open_events(snapshot.path()), snapshot.now, run.report);
  run.report.notes.insert(run.report.notes.begin(), lately.begin(), lately.end());
  write_report(run, output);
}

int execute_status(const StatusOptions& options) {
  check_writable(options.output);
  std::vector<AskedJob> jobs =
      ask_jobs(options.pid ? jobs_of_process(*options.pid) : running_jobs());
  if (jobs.empty()) {
    throw InputError{fmt::format(
        "{} under gpuwhy here.\nStart one with `gpuwhy run`, and ask on its node and in its "
        "container.",
        options.pid ? fmt::format("process {} is no job of yours that runs", *options.pid)
                    : "no job of yours runs")};
  }
  if (!options.pid && jobs.size() > 1) {
    const std::string list =
        job_list(jobs, style_of(options.output)) + "For a job's report: gpuwhy status PID";
    if (options.trace_now || format_of(options.output) != Format::text)
      throw InputError{"several of your jobs run, so name one.\n" + list};
    deliver(options.output, list + "\n");
    return exit_status::success;
  }
  auto& [job, snapshot, error] = jobs.front();
  if (!snapshot) throw InputError{error};
  if (options.trace_now) trace_now(job, *snapshot);
  report_on_job(*snapshot, options.output);
  return exit_status::success;
}

}  // namespace

Command add_status_command(CLI::App& app) {
  const auto options = std::make_shared<StatusOptions>();
  CLI::App* parser =
      app.add_subcommand("status", "Report on your running job, or list your running jobs");
  const auto set_pid = [&pid = options->pid](std::uint64_t number) { pid = std::int64_t(number); };
  add_whole_number_flag(*parser, "PID", 1, INT32_MAX, set_pid,
                        "Of the job's gpuwhy run, or of any process of the job")
      ->type_name("");
  parser->add_flag("--trace-now", options->trace_now, "Open a trace window first, and wait for it");
  add_output_flags(*parser, options->output);
  return {parser, [options] { return execute_status(*options); }};
}

}  // namespace gpuwhy
