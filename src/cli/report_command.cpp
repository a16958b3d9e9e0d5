#include "cli/report_command.hpp"

#include <memory>

#include "cli/choices.hpp"
#include "cli/input_files.hpp"
#include "cli/perfetto_export.hpp"
#include "cli/range_flags.hpp"
#include "cli/report_output.hpp"
#include "cli/reporting.hpp"
#include "gpuwhy/error.hpp"

namespace gpuwhy {
namespace {

struct ReportOptions {
  std::vector<std::string> inputs;
  OutputOptions output{.offered = report_formats()};
  StepOptions steps;
  RangeFlags range;
  std::string table;
  std::string ranks;
};

CsvTable csv_table_of(const ReportOptions& options) {
  if (options.table.empty()) return CsvTable::kernels;
  if (format_of(options.output) != Format::csv) throw InputError{"--table needs --format csv."};
  if (options.table == "kernels") return CsvTable::kernels;
  if (options.table == "code") return CsvTable::code;
  if (options.table == "phases") return CsvTable::phases;
  if (options.table == "step-kinds") return CsvTable::step_kinds;
  throw InputError{"--table takes kernels, code, phases or step-kinds."};
}

RanksRead ranks_read(const ReportOptions& options) {
  const bool has_range = options.range.time().has_value();
  if (options.ranks.empty()) return has_range ? RanksRead::all : RanksRead::by_size;
  if (options.ranks == "all") return RanksRead::all;
  if (options.ranks != "sample") throw InputError{"--ranks takes all or sample."};
  if (has_range) throw InputError{"--from and --to read every rank, so leave out --ranks sample."};
  return RanksRead::sample;
}

int execute_report(const ReportOptions& options) {
  const CsvTable table = csv_table_of(options);
  const std::optional<Interval> range = options.range.time();
  const std::vector<std::string> files = input_files(options.inputs);
  check_writable(options.output, files);
  if (format_of(options.output) == Format::perfetto) {
    export_perfetto(files, range, options.output);
  } else {
    const bool with_timeline = format_of(options.output) == Format::html;
    write_report(analyse_files(files, options.steps, with_timeline, range, ranks_read(options)),
                 options.output, table);
  }
  return exit_status::success;
}

}  // namespace

Command add_report_command(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App* parser = app.add_subcommand(
      "report", "Report on recordings, PyTorch profiler traces or Nsight Systems SQLite exports");
  parser
      ->add_option("FILE", options->inputs, "Several files, or a folder, are the ranks of one job")
      ->required()
      ->type_name("");
  add_output_flags(*parser, options->output);
  CLI::Option* table = parser->add_option(
      "--table", options->table, "For CSV: kernels (the default), code, phases or step-kinds");
  set_choices(*table->type_name("TABLE"), {"kernels", "code", "phases", "step-kinds"});
  CLI::Option* ranks = parser->add_option(
      "--ranks", options->ranks,
      "Of like ranks, analyse all or a sample; by default a sample of a large job");
  set_choices(*ranks->type_name("WHICH"), {"all", "sample"});
  add_range_flags(*parser, options->range);
  add_step_flags(*parser, options->steps);
  return {parser, [options] { return execute_report(*options); }};
}

}  // namespace gpuwhy
