#pragma once

#include "cli/command.hpp"

namespace gpuwhy {

Command add_top_command(CLI::App& app);

}  // namespace gpuwhy
