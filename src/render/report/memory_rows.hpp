#pragma once

#include "model/report.hpp"
#include "render/table_rows.hpp"

namespace gpuwhy {

/// At most `most` rows under the heading.
TableRows memory_rows(const Report& report, std::size_t most);

/// Whether the table is worth its lines on one screen.
bool is_memory_at_issue(const Report& report);

}  // namespace gpuwhy
