#pragma once

#include "cli/command.hpp"

namespace gpuwhy {

Command add_serve_command(CLI::App& app);

}  // namespace gpuwhy
