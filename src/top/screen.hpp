#pragma once

#include "top/view.hpp"

namespace gpuwhy::top {

struct Size {
  int width = 0;
  int height = 0;
};

/// Exactly `size.height` lines, none wider than `size.width`. Scrolls `view` as the size demands.
Lines draw_screen(const Frame& frame, View& view, Size size);

/// Every GPU and every process that `query` lists, without plots or keys.
Lines draw_once(const Frame& frame, const ProcessQuery& query, int width);

}  // namespace gpuwhy::top
