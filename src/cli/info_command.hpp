#pragma once

#include "cli/command.hpp"

namespace gpuwhy {

Command add_info_command(CLI::App& app);

}  // namespace gpuwhy
