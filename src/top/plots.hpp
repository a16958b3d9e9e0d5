#pragma once

#include <vector>

#include "top/frame.hpp"
#include "top/line.hpp"

namespace gpuwhy::top {

/// The history of the GPUs with these indices, one above the other, with as many figures side by
/// side as fit. Empty unless `height` has a line for the titles and one for each GPU.
Lines history_plots(const Frame& frame, const std::vector<int>& gpus, int width, int height);

}  // namespace gpuwhy::top
