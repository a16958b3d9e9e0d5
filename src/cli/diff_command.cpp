#include "cli/diff_command.hpp"

#include <cmath>
#include <memory>

#include "analysis/compare.hpp"
#include "cli/choices.hpp"
#include "cli/input_files.hpp"
#include "cli/output.hpp"
#include "cli/reporting.hpp"
#include "gpuwhy/error.hpp"
#include "render/diff/diff_formats.hpp"
#include "render/html/pages.hpp"
#include "support/files.hpp"

namespace gpuwhy {
namespace {

struct DiffOptions {
  std::string before;
  std::string after;
  std::vector<std::string> runs_before;
  std::vector<std::string> runs_after;
  std::string table;
  std::optional<double> allowed_change;
  OutputOptions output{
      .offered = {Format::text, Format::json, Format::markdown, Format::csv, Format::html}};
  StepOptions steps;
};

std::vector<std::string> diff_table_names() { return {"kernels", "lines", "modules", "runs"}; }

std::string rendered_diff(const Comparison& runs, const DiffOptions& options) {
  const OutputOptions& output = options.output;
  switch (format_of(output)) {
    case Format::json:
      return diff_json(runs);
    case Format::markdown:
      return diff_markdown(runs);
    case Format::csv:
      if (options.table == "lines") return diff_code_csv(runs.code.lines);
      if (options.table == "modules") return diff_code_csv(runs.code.modules);
      return options.table == "runs" ? diff_runs_csv(runs) : diff_csv(runs);
    case Format::html:
      return diff_html(runs);
    default:
      return diff_text(runs, style_of(output));
  }
}

void check_diff_usage(const DiffOptions& options) {
  const bool has_pair = !options.after.empty();
  const bool has_lists = !options.runs_before.empty() && !options.runs_after.empty();
  const bool mixes_both =
      !options.before.empty() && options.runs_before.size() + options.runs_after.size() > 0;
  if (mixes_both || !(has_pair || has_lists)) {
    throw InputError{
        "name the runs either as BEFORE AFTER, or as --before FILE... --after FILE...\n"
        "See `gpuwhy diff --help`."};
  }
  if (options.table.empty()) return;
  if (format_of(options.output) != Format::csv) throw InputError{"--table needs --format csv."};
  if (std::ranges::count(diff_table_names(), options.table) == 0)
    throw InputError{"--table takes kernels, lines, modules or runs."};
}

/// The files of each run on one side.
using SideFiles = std::vector<std::vector<std::string>>;

SideFiles side_files(const std::vector<std::string>& runs, const OutputOptions& output) {
  SideFiles side;
  for (const std::string& run : runs) {
    const std::vector<std::string> files = input_files({run});
    check_writable(output, files);
    for (const std::vector<std::string>& earlier : side) {
      if (!same_file(earlier[0], files[0])) continue;
      throw InputError{run + " is named twice on one side, which would hide the spread of runs."};
    }
    side.push_back(files);
  }
  return side;
}

std::vector<Report> side_reports(const SideFiles& side, const StepOptions& steps,
                                 ProgressLine& line) {
  std::vector<Report> reports;
  for (const std::vector<std::string>& files : side)
    reports.push_back(analyse_files(files, steps, line).report);
  return reports;
}

int execute_diff(const DiffOptions& options) {
  check_diff_usage(options);
  const bool is_pair = options.runs_before.empty();
  const SideFiles before =
      side_files(is_pair ? std::vector{options.before} : options.runs_before, options.output);
  const SideFiles after =
      side_files(is_pair ? std::vector{options.after} : options.runs_after, options.output);
  const Comparison runs = [&] {
    ProgressLine line;
    const std::vector<Report> first = side_reports(before, options.steps, line);
    return compare_runs(first, side_reports(after, options.steps, line), options.allowed_change);
  }();
  deliver(options.output, rendered_diff(runs, options));
  return runs.gate && runs.gate->failed ? exit_status::failed_gate : exit_status::success;
}

}  // namespace

Command add_diff_command(CLI::App& app) {
  const auto options = std::make_shared<DiffOptions>();
  CLI::App* parser =
      app.add_subcommand("diff", "What changed between runs, and whether it is beyond noise");
  parser
      ->add_option("BEFORE", options->before,
                   "A recording, a trace, a testlog, or a folder of ranks")
      ->type_name("");
  parser->add_option("AFTER", options->after, "The same")->type_name("");
  parser->add_option("--before", options->runs_before, "Several runs, in place of BEFORE")
      ->type_name("FILE");
  parser->add_option("--after", options->runs_after, "Several runs, in place of AFTER")
      ->type_name("FILE");
  const auto set_gate = [options](double percent) {
    if (!std::isfinite(percent) || percent < 0) {
      throw CLI::ValidationError{"--fail-if-slower", "must be a number of percent, from 0"};
    }
    options->allowed_change = percent / 100;
  };
  parser
      ->add_option_function<double>("--fail-if-slower", set_gate,
                                    "Exit 1 for a larger slowdown that is beyond noise")
      ->type_name("PERCENT");
  add_output_flags(*parser, options->output);
  CLI::Option* table = parser->add_option("--table", options->table,
                                          "For CSV: kernels (the default), lines, modules or runs");
  set_choices(*table->type_name("TABLE"), diff_table_names());
  add_step_flags(*parser, options->steps);
  return {parser, [options] { return execute_diff(*options); }};
}

}  // namespace gpuwhy
