#pragma once

#include "cli/command.hpp"

namespace gpuwhy {

Command add_status_command(CLI::App& app);

}  // namespace gpuwhy
