#pragma once

#include "cli/command.hpp"

namespace gpuwhy {

Command add_diff_command(CLI::App& app);

}  // namespace gpuwhy
