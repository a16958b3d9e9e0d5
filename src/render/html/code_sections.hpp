#pragma once

#include "model/report.hpp"
#include "render/html/markup.hpp"

namespace gpuwhy::html {

/// The flame graph, and the table of GPU time by line, module and operator.
Markup code_section(const Report& report);

}  // namespace gpuwhy::html
