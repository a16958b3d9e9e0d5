#include "cli/report_command.hpp"

#include <memory>

#include "cli/reporting.hpp"

namespace gpuwhy {

Command add_report_command(CLI::App& app) {
  struct Options {
    std::vector<std::string> inputs;
    OutputOptions output;
    StepOptions steps;
  };
  const auto options = std::make_shared<Options>();
  CLI::App* parser = app.add_subcommand(
      "report", "Report on recordings, PyTorch profiler traces or Nsight Systems SQLite exports");
  parser
      ->add_option("FILE", options->inputs, "Several files, or a folder, are the ranks of one job")
      ->required()
      ->type_name("");
  add_output_flags(*parser, options->output);
  add_step_flags(*parser, options->steps);
  return {parser, [options] {
            const std::vector<std::string> files = input_files(options->inputs);
            check_writable(options->output, files);
            write_report(analyse_files(files, options->steps), options->output);
            return exit_status::success;
          }};
}

}  // namespace gpuwhy
