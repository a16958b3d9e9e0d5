#include "cli/commands.hpp"

#include "cli/diff_command.hpp"
#include "cli/info_command.hpp"
#include "cli/report_command.hpp"
#include "cli/run_command.hpp"
#include "cli/serve_command.hpp"
#include "cli/status_command.hpp"
#include "cli/top_command.hpp"

namespace gpuwhy {

std::vector<Command> define_commands(CLI::App& app, std::span<char*> arguments) {
  app.name("gpuwhy");
  app.description("How busy the GPU really was, why it waited, and what a fix would gain.");
  app.set_version_flag("--version", "gpuwhy " GPUWHY_VERSION);
  app.require_subcommand(0, 1);
  return {add_run_command(app, arguments),
          add_status_command(app),
          add_report_command(app),
          add_diff_command(app),
          add_serve_command(app),
          add_info_command(app),
          add_top_command(app)};
}

}  // namespace gpuwhy
