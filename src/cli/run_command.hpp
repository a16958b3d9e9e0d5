#pragma once

#include <span>

#include "cli/command.hpp"

namespace gpuwhy {

/// `arguments` is the whole command line, from which the job's words are taken untouched.
Command add_run_command(CLI::App& app, std::span<char*> arguments);

}  // namespace gpuwhy
