#include "cli/top_command.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <memory>

#include "cli/choices.hpp"
#include "cli/driver_status.hpp"
#include "cli/job_findings.hpp"
#include "cli/metrics_flags.hpp"
#include "cli/number_flag.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"
#include "gpuwhy/error.hpp"
#include "monitor/one_shot.hpp"
#include "monitor/sampling_plan.hpp"
#include "render/info/info_formats.hpp"
#include "support/file_descriptor.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/text.hpp"
#include "top/csv_stream.hpp"
#include "top/live.hpp"
#include "top/screen.hpp"
#include "top/watch.hpp"

namespace gpuwhy {
namespace {

struct TopOptions {
  MetricsOptions metrics{.metrics_interval_ms = 1000};
  OutputOptions output{.offered = {Format::text, Format::json, Format::csv}};
  top::ProcessQuery query;
  bool once = false;
  std::uint64_t rounds = 0;
};

std::string top_text(const MachineSample& machine, const TopOptions& options) {
  TextStyle style = style_of(options.output);
  // A log should not lose columns for want of a screen.
  const bool has_width = is_standard_output(options.output) &&
                         (::isatty(STDOUT_FILENO) != 0 || !environment_value("COLUMNS").empty());
  if (!has_width) style.width = 200;
  const int width = static_cast<int>(style.width);
  top::Frame frame = top::single_frame(machine);
  frame.findings = top::Findings{job_finding_lookup()}.look_up(machine.devices);
  return top::as_text(top::draw_once(frame, options.query, width), style);
}

int show_top_once(const TopOptions& options, bool interval_is_given) {
  MetricsOptions metrics = options.metrics;
  if (!interval_is_given) metrics.metrics_interval_ms = shortest_activity_window.count();
  const MachineSample machine = sample_machine(metrics, true);
  const int status = report_driver(machine.devices.driver);
  const Format format = format_of(options.output);
  deliver(options.output, format == Format::json ? render_info_json(machine)
                          : format == Format::csv
                              ? info_csv_header() + render_info_csv_rows(machine)
                              : top_text(machine, options));
  return status;
}

int stream_top_rows(const TopOptions& options) {
  const bool to_file = !is_standard_output(options.output);
  const auto fail = [&](int error) {
    throw InputError{fmt::format("cannot write {}: {}",
                                 to_file ? options.output.path : "to standard output",
                                 error_text(error))};
  };
  int status = exit_status::success;
  FileDescriptor file;
  const auto on_start = [&](const DriverState& driver) {
    status = report_driver(driver);
    if (status != exit_status::success || !to_file) return status == exit_status::success;
    file = FileDescriptor{
        ::open(options.output.path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    if (!file) fail(errno);
    return true;
  };
  const auto write = [&](std::string_view rows) {
    const int error = write_all(to_file ? file.get() : STDOUT_FILENO, rows);
    if (error != 0 && error != EPIPE) fail(error);
    return error == 0;
  };
  std::signal(SIGPIPE, SIG_IGN);
  top::stream_csv(options.metrics, options.rounds, {on_start, write});
  return status;
}

int execute_top(const TopOptions& options, const CLI::App& command) {
  const Format format = format_of(options.output);
  check_writable(options.output);
  if (format != Format::text && command.count("--sort") + command.count("--filter") > 0) {
    throw InputError{"--sort and --filter apply to the table of processes, which only text has."};
  }
  if (format != Format::csv && options.rounds > 0) throw InputError{"--count needs --format csv."};
  if (!options.metrics.samples_gpus() && !options.metrics.samples_cpu()) {
    throw InputError{"both GPU and CPU metrics are switched off, which leaves nothing to show."};
  }
  if (format == Format::csv && !options.once) return stream_top_rows(options);

  if (!options.once && options.output.format.empty() && is_standard_output(options.output) &&
      ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0) {
    if (const auto driver = top::run_live_view(options.metrics, options.query,
                                               style_of(STDOUT_FILENO), job_finding_lookup())) {
      return driver->status == DriverStatus::failed ? report_driver(*driver) : exit_status::success;
    }
    print_message("TERM names no terminal that can show the live view. Here is one reading.");
  }
  return show_top_once(options, command.count("--metrics-interval-ms") > 0);
}

void add_sort_flag(CLI::App& command, top::ProcessQuery& query) {
  const std::string names = fmt::to_string(fmt::join(top::sort_key_names, ", "));
  const auto parse = [names, &query](const std::string& name) {
    const auto& known = top::sort_key_names;
    const auto* found = std::find(known.begin(), known.end(), lower_case(name));
    if (found == known.end()) {
      throw CLI::ValidationError{"--sort", fmt::format("'{}' is not one of {}", name, names)};
    }
    query.sort = static_cast<top::SortKey>(found - known.begin());
  };
  CLI::Option* sort =
      command.add_option_function<std::string>("--sort", parse, "Sort processes by " + names);
  sort->type_name("COLUMN")->default_str("memory");
  set_choices(*sort,
              std::vector<std::string>(top::sort_key_names.begin(), top::sort_key_names.end()));
}

CLI::Option* add_count_flag(CLI::App& command, std::uint64_t& rounds) {
  const auto set = [&rounds](std::uint64_t count) { rounds = count; };
  return add_whole_number_flag(command, "--count", 1, UINT64_MAX, set, "End CSV after N intervals")
      ->type_name("N");
}

}  // namespace

Command add_top_command(CLI::App& app) {
  const auto options = std::make_shared<TopOptions>();
  CLI::App* command = app.add_subcommand("top", "Watch the GPUs, their processes and the host");
  CLI::Option* once =
      command->add_flag("--once", options->once,
                        "Print one reading, over 120 ms unless an interval is given, and exit");
  add_count_flag(*command, options->rounds)->excludes(once);
  add_sort_flag(*command, options->query);
  command
      ->add_option("--filter", options->query.filter,
                   "List the processes that have all these words; gpu:N picks a GPU")
      ->type_name("WORDS");
  add_output_flags(*command, options->output);
  add_metrics_flags(*command, options->metrics);
  return {command, [options, command] { return execute_top(*options, *command); }};
}

}  // namespace gpuwhy
