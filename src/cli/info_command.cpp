#include "cli/info_command.hpp"

#include <memory>

#include "cli/metrics_flags.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"
#include "monitor/one_shot.hpp"
#include "render/info_formats.hpp"

namespace gpuwhy {
namespace {

struct InfoOptions {
  MetricsOptions metrics{.metrics_interval_ms = 500};
  OutputOptions output{.offered = {Format::text, Format::json, Format::csv}};
  bool activity = false;
};

int show_info(const InfoOptions& options) {
  const Format format = format_of(options.output);
  check_writable(options.output);
  const MachineSample machine = sample_machine(options.metrics, options.activity);
  const DriverState& driver = machine.devices.driver;
  if (driver.status != DriverStatus::ok) print_message(driver.problem);
  switch (format) {
    case Format::text:
      deliver(options.output, render_info_text(machine, style_of(options.output)));
      break;
    case Format::json:
      deliver(options.output, render_info_json(machine));
      break;
    case Format::csv:
      deliver(options.output, info_csv_header() + render_info_csv_rows(machine));
      break;
  }
  return driver.status == DriverStatus::failed ? exit_status::driver_failed : exit_status::success;
}

}  // namespace

Command add_info_command(CLI::App& app) {
  const auto options = std::make_shared<InfoOptions>();
  CLI::App* command =
      app.add_subcommand("info", "Show the GPUs and the host, with one reading of each");
  command->add_flag(
      "--activity", options->activity,
      "Wait one interval for what needs two samples: SM, tensor, DRAM, link and CPU use");
  add_output_flags(*command, options->output);
  add_metrics_flags(*command, options->metrics);
  return {command, [options] { return show_info(*options); }};
}

}  // namespace gpuwhy
