#pragma once

#include "cli/command.hpp"

namespace gpuwhy {

Command add_report_command(CLI::App& app);

}  // namespace gpuwhy
