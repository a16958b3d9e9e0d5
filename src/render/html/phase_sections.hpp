#pragma once

#include "model/report.hpp"
#include "render/html/markup.hpp"

namespace gpuwhy::html {

/// A strip of the whole run, and a table of its phases by kind and place.
Markup phases_section(const Report& report);

Markup step_kind_table(const Report& report);

}  // namespace gpuwhy::html
