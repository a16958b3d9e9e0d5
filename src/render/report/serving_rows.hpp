#pragma once

#include "model/report.hpp"
#include "render/table_rows.hpp"

namespace gpuwhy {

/// At most `most` rows under the heading.
TableRows serving_rows(const Report& report, std::size_t most);

}  // namespace gpuwhy
