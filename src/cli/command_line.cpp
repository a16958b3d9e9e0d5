#include "cli/command_line.hpp"

#include <fmt/format.h>

#include <vector>

#include "cli/command.hpp"
#include "cli/diff_command.hpp"
#include "cli/info_command.hpp"
#include "cli/report_command.hpp"
#include "cli/run_command.hpp"
#include "cli/serve_command.hpp"
#include "cli/terminal.hpp"
#include "cli/top_command.hpp"
#include "gpuwhy/error.hpp"

namespace gpuwhy {
namespace {

std::vector<Command> add_commands(CLI::App& app, std::span<char*> arguments) {
  return {
      add_run_command(app, arguments),

      add_report_command(app),         add_diff_command(app),

      add_serve_command(app),

      add_info_command(app),           add_top_command(app),
  };
}

const Command* chosen_command(const std::vector<Command>& commands) {
  for (const Command& command : commands) {
    if (command.parser->parsed()) return &command;
  }
  return nullptr;
}

}  // namespace

int run_command_line(int argc, char** argv) {
  CLI::App app{"How busy the GPU really was, why it waited, and what a fix would gain.", "gpuwhy"};
  app.set_version_flag("--version", "gpuwhy " GPUWHY_VERSION);
  app.require_subcommand(0, 1);
  const std::vector<Command> commands = add_commands(app, {argv, argv + argc});
  const auto fail = [&](std::string_view message) {
    print_message(message);
    const Command* command = chosen_command(commands);
    return command != nullptr ? command->failure_status : exit_status::bad_input;
  };

  try {
    app.parse(argc, argv);
    if (const Command* command = chosen_command(commands)) return command->execute();
    return fail("name a command.\nSee `gpuwhy --help`.");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const Command* command = chosen_command(commands);
    return fail(fmt::format("{}\nSee `gpuwhy {}--help`.", error.what(),
                            command != nullptr ? command->parser->get_name() + " " : ""));
  } catch (const DriverError& error) {
    print_message(error.what());
    return exit_status::driver_failed;
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}

}  // namespace gpuwhy
