#pragma once

#include <functional>
#include <string_view>

#include "recording/chunk_writer.hpp"
#include "recording/thinning/thinning_plan.hpp"

namespace gpuwhy::recording {

/// Writes `source` with less of its old detail, and with the same ids, so that later chunks may
/// follow. Its note says that this was done `why`.
void write_thinned(const EventSource& source, const DetailBudget& budget, std::string_view why,
                   ChunkWriter& file);

}  // namespace gpuwhy::recording
