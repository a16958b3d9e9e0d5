#pragma once

#include <cstdint>

namespace gpuwhy {

/// Why a kernel takes longer than its result needs.
enum class WasteKind : std::uint8_t {
  none,
  attention,
  optimizer,
  unaligned,
  layout,
  elementwise,
};

/// What the usual fix leaves of one kernel's time. With 0, its launch goes too.
struct Waste {
  WasteKind kind = WasteKind::none;
  bool may_be_float32 = false;  ///< Whatever its kind: autocast may halve its bytes.
  float cautious_left = 1;
  float hopeful_left = 1;
};

}  // namespace gpuwhy
